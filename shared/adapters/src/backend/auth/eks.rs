//! An EKS token: a signed address at which the cluster asks STS who the caller is.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Client;

use super::{Failure, Minted};
use crate::services::{AwsError, Placement, Services};

/// EKS takes a token for 15 minutes, unless the credentials that signed it end sooner.
const LIFETIME: Duration = Duration::from_secs(14 * 60);

pub async fn mint(
    Services { aws, clock, .. }: &Services,
    client: &Client,
    cluster: &str,
    region: Option<&str>,
) -> Result<Minted, Failure> {
    let minted = async {
        let region = aws.region_or_own(region).await?;
        // The door never calls this address, and the cluster accepts no other, so no endpoint setting applies.
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let url = format!("https://sts.{region}.{domain}/?Action=GetCallerIdentity&Version=2011-06-15");
        let mut request =
            client.get(url).header("x-k8s-aws-id", cluster).build().map_err(AwsError::unsendable)?;
        let credentials = aws.sign(&mut request, "sts", region, Placement::Query).await?;
        let expiry = credentials.expiry().and_then(|expiry| expiry.try_into().ok());
        Ok::<_, AwsError>(Minted {
            token: format!("k8s-aws-v1.{}", URL_SAFE_NO_PAD.encode(request.url().as_str())).into(),
            lifetime: expiry.map_or(LIFETIME, |expiry| clock.until(expiry).min(LIFETIME)),
        })
    };
    minted.await.map_err(Failure::lasting)
}
