# Deploys Usher's one template as a CloudFormation stack, so that no resource is defined twice.

terraform {
  required_version = ">= 1.5"
  required_providers {
    aws = { source = "hashicorp/aws", version = ">= 5.0" }
  }
}

variable "name" {
  description = "The stack's name, which also names its tables and the path of its secrets"
  type        = string
  default     = "usher"
}

variable "template" {
  description = "The path of the file that `sam package` wrote"
  type        = string
}

variable "parameters" {
  description = "The template's parameters. Start from what `usher secrets --parameters --json` prints"
  type        = map(string)
}

variable "tags" {
  description = "Tags for the stack and its resources"
  type        = map(string)
  default     = {}
}

locals {
  template = yamldecode(file(var.template))
  # The provider ignores a change to "", which would leave a role with a right that the
  # configuration no longer needs. So a parameter that is empty, as by default, is left out.
  parameters = {
    for name, value in var.parameters : name => value
    if value != "" || try(local.template.Parameters[name].Default, null) != ""
  }
}

resource "aws_cloudformation_stack" "usher" {
  name = var.name
  # As compact JSON it stays within CloudFormation's 51,200 bytes for a template in the request.
  template_body = jsonencode(local.template)
  parameters    = local.parameters
  capabilities  = ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]
  tags          = var.tags
}

output "url" {
  description = "For `usher init --slack-manifest`, and the base of the HTTP API"
  value       = aws_cloudformation_stack.usher.outputs["Url"]
}

output "stack_outputs" {
  description = "All of the template's outputs, such as AlarmTopic"
  value       = aws_cloudformation_stack.usher.outputs
}
