"""What a user declares, and the plain plan that follows from it. Nothing here talks to Pulumi or a cloud."""
