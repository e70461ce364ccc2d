"""The `tenancy` command: what Pulumi lacks."""

from cyclopts import App

app = App(name="tenancy", help="Multi-tenant Databricks Unity Catalog on AWS.")
# Commands are named by import path so that each pays only for the libraries that it uses.
app.command("tenancy.cli.init:command", name="init", help="Write a starter project.")
app.command("tenancy.cli.advise:command", name="advise", help="Recommend a tenant boundary.")
app.command("tenancy.cli.sandbox:app", name="sandbox", help="Run against a local stand-in for Databricks and AWS.")


def main() -> None:
    app()
