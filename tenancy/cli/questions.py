"""`tenancy who-can` and `tenancy why`: questions about the declaration, or about the account."""

from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from typing import Annotated

from cyclopts import Parameter

from tenancy.cli.options import AsJson, Stack
from tenancy.cli.outcome import ISOLATED, UNVERIFIED, VIOLATION, judging
from tenancy.cli.project import Project
from tenancy.clients import CloudError
from tenancy.isolation import explain
from tenancy.isolation.estate import ACCOUNT_USERS, Estate, Ref
from tenancy.model.problems import Problem, Refused
from tenancy.report import answers
from tenancy.report.as_json import document, plain_fields
from tenancy.report.matrix import worst
from tenancy.report.model import Examination

Live = Annotated[bool, Parameter(negative=(), show_default=False, help="Ask the account, and not the declaration.")]


@judging
def who_can(object: str, /, *, stack: Stack = None, live: Live = False, as_json: AsJson = False) -> int:
    """List everyone who can reach a catalog, schema, table or volume, each with a route.

    Parameters
    ----------
    object
        A full name, such as acme_prod.gold. Put a kind first for what shares a catalog's name: external_location:NAME.
    stack
        The environment to look in. By default, the one that holds the object.
    """
    inquiry = _Inquiry(stack, live, as_json)
    examined, ref = inquiry.securable(object)
    accesses = explain.who_can(examined.estate, examined.ownership, ref)
    return inquiry.answer(answers.who_can(ref, accesses, examined.estate), object=ref, access=accesses)


@judging
def why(principal: str, object: str, /, *, stack: Stack = None, live: Live = False, as_json: AsJson = False) -> int:
    """Say whether a principal can read an object, or a tenant or environment reach another, and why.

    Parameters
    ----------
    principal
        An e-mail address, a group or a service principal; or a tenant; or an environment.
    object
        A full name, such as acme_prod.gold; or another tenant; or another environment.
    stack
        The environment to look in. By default, each one that holds the object or tenant.
    """
    inquiry = _Inquiry(stack, live, as_json)
    environments, tenants = inquiry.project.environments, inquiry.tenants()
    if principal == object:
        raise Refused([Problem(principal, "it is on both sides of the question", "Name two different ones.")])
    for kind, names in (("an environment", environments), ("a tenant", tenants)):
        if (principal in names) != (object in names) and not inquiry.declares(principal, object):
            known, unknown = (principal, object) if principal in names else (object, principal)
            raise _unknown(unknown, f"{kind}, as {known} is", names)
        if principal in names and object in names:
            return inquiry.between(principal, object, names is environments)
    examined, ref = inquiry.securable(object)
    explanation = explain.why(examined.estate, examined.ownership, _principal(examined.estate, principal), ref)
    return inquiry.answer(answers.why(explanation), allowed=explanation.allowed, **plain_fields(explanation))


class _Inquiry:
    def __init__(self, stack: str | None, live: bool, as_json: bool) -> None:
        self.project, self._stack, self._live, self._as_json = Project.here(), stack, live, as_json
        # Any stack's program tells what all of them declare.
        self._declared = self.project.program(self.project.chosen(stack)[0]).ownership
        self._provenance = self.project.provenance()
        self._gaps: dict[str, None] = {}

    def tenants(self) -> set[str]:
        return {tenant.name for tenant in self._declared.of_kind("tenant")}

    def declares(self, principal: str, object: str) -> bool:
        """Whether this is a question about an object, although one of the names is also a tenant's."""
        return self._declared.holder(object.lower()) is not None and principal not in self.tenants()

    def securable(self, name: str) -> tuple[Examination, Ref]:
        kind, _, full_name = name.lower().rpartition(":")
        holder = self._declared.holder(full_name)
        known: set[str] = set()
        for stack in [holder.environment] if holder else self.project.chosen(self._stack, live=self._live):
            if self._stack not in (None, stack):
                raise Refused([Problem(name, f"it is in {stack}, and not in {self._stack}", "Leave out --stack.")])
            examined = self._examine(stack)
            if refs := [ref for ref in examined.estate.find(full_name) if kind in ("", ref.kind)]:
                return examined, min(refs, key=lambda ref: (not ref.in_catalog, ref))
            known |= {ref.name for ref in examined.estate.securables}
        if self._gaps:
            raise CloudError(f"{name} was not found, but not everything was read. {next(iter(self._gaps))}")
        raise _unknown(name, "an object" if self._live else "a declared object (--live finds the others)", known)

    def between(self, source: str, target: str, are_environments: bool) -> int:
        if are_environments:
            passages = {"": worst([self._examine(name).analysis.between(source, target) for name in (source, target)])}
        else:
            chosen = self.project.chosen(self._stack, live=self._live)
            if not (homes := [name for name in chosen if (target, name) in self._declared.parties]):
                raise Refused([Problem(target, f"it is not a tenant in {', '.join(chosen)}", "Name another stack.")])
            passages = {name: self._examine(name).analysis.between(source, target, name) for name in homes}
        overall = worst(list(passages.values())).answer
        listed = [{"environment": name or None} | plain_fields(passage) for name, passage in passages.items()]
        code = self.answer(answers.passages(passages), answer=overall, passages=listed)
        return {"yes": VIOLATION, "unknown": UNVERIFIED}.get(overall, code)

    def answer(self, lines: answers.Lines, **content: object) -> int:
        provenance, gaps = self._provenance, list(self._gaps)
        if self._as_json:
            print(document(**content, gaps=gaps, sandbox=provenance.sandbox, notices=provenance.notices), end="")
        else:
            print(answers.render(lines, gaps, provenance.notices), end="")
        return UNVERIFIED if gaps else ISOLATED

    def _examine(self, stack: str) -> Examination:
        if self._live:
            audit = self.project.audit(stack)
            self._provenance = replace(self._provenance, command="audit", sandbox=audit.from_sandbox)
        examined = Examination.of(audit) if self._live else self.project.declared(stack)
        self._gaps |= dict.fromkeys(f.message for f in examined.analysis.findings if f.severity == "unverified")
        return examined


def _principal(estate: Estate, name: str) -> str:
    known = {principal.display_name: key for key, principal in estate.principals.items() if principal.display_name}
    for key in (ACCOUNT_USERS, *estate.principals):
        known |= {key.rpartition(":")[2]: key}
    known |= {key: key for key in known.values()}
    if principal := known.get(name) or known.get(name.lower()):
        return principal
    raise _unknown(name, "a known principal", known)


def _unknown(name: str, kind: str, known: Iterable[str]) -> Refused:
    """Unlike `suggest`, this never lists every name: there may be thousands."""
    close = get_close_matches(name.lower(), sorted(known), n=2)
    fix = f"Did you mean {' or '.join(map(repr, close))}?" if close else "Check its spelling."
    return Refused([Problem(name, f"it is not {kind}", fix)])
