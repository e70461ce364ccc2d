# One private, encrypted, versioned bucket and one role per tenant: the storage half of a tenant.
variable "tenants" { type = number }
variable "endpoint" { type = string }
variable "lifecycle_rules" { type = bool }

provider "aws" {
  region                      = "us-east-1"
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  endpoints {
    s3  = var.endpoint
    iam = var.endpoint
    sts = var.endpoint
  }
}

locals { ids = toset([for i in range(var.tenants) : format("t%04d", i)]) }

resource "aws_s3_bucket" "tenant" {
  for_each = local.ids
  bucket   = "peer-${each.key}-prod"
  tags     = { tenant = each.key }
}

resource "aws_s3_bucket_versioning" "tenant" {
  for_each = local.ids
  bucket   = aws_s3_bucket.tenant[each.key].id
  versioning_configuration { status = "Enabled" }
}

resource "aws_s3_bucket_server_side_encryption_configuration" "tenant" {
  for_each = local.ids
  bucket   = aws_s3_bucket.tenant[each.key].id
  rule {
    apply_server_side_encryption_by_default { sse_algorithm = "AES256" }
  }
}

resource "aws_s3_bucket_public_access_block" "tenant" {
  for_each                = local.ids
  bucket                  = aws_s3_bucket.tenant[each.key].id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_ownership_controls" "tenant" {
  for_each = local.ids
  bucket   = aws_s3_bucket.tenant[each.key].id
  rule { object_ownership = "BucketOwnerEnforced" }
}

resource "aws_s3_bucket_lifecycle_configuration" "tenant" {
  for_each = var.lifecycle_rules ? local.ids : toset([])
  bucket   = aws_s3_bucket.tenant[each.key].id
  rule {
    id     = "expire-old-versions"
    status = "Enabled"
    filter { prefix = "" }
    noncurrent_version_expiration { noncurrent_days = 30 }
    abort_incomplete_multipart_upload { days_after_initiation = 7 }
  }
}

resource "aws_s3_bucket_policy" "tenant" {
  for_each = local.ids
  bucket   = aws_s3_bucket.tenant[each.key].id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Deny", Principal = "*", Action = "s3:*"
      Resource  = "${aws_s3_bucket.tenant[each.key].arn}/*"
      Condition = { Bool = { "aws:SecureTransport" = "false" } }
    }]
  })
}

resource "aws_iam_role" "tenant" {
  for_each = local.ids
  name     = "peer-${each.key}-prod"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow", Action = "sts:AssumeRole"
      Principal = { AWS = "arn:aws:iam::123456789012:root" }
      Condition = { StringEquals = { "sts:ExternalId" = each.key } }
    }]
  })
}

resource "aws_iam_role_policy" "tenant" {
  for_each = local.ids
  role     = aws_iam_role.tenant[each.key].id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:ListBucket"]
      Resource = [aws_s3_bucket.tenant[each.key].arn, "${aws_s3_bucket.tenant[each.key].arn}/*"]
    }]
  })
}
