"""The Pulumi side. Components only declare; when the `with` block ends, the whole plan is judged and then built."""
