//! A door that is deployed on AWS.
