// Reads {policies, questions} from stdin and writes one verdict per question. Questions name policies by index.
import { text } from "node:stream/consumers";
import { createValidatedPolicy, validateIdentityPolicy, validateResourcePolicy } from "@cloud-copilot/iam-policy";
import { anonymousPrincipal, runSimulation } from "@cloud-copilot/iam-simulate";

const { policies, questions } = JSON.parse(await text(process.stdin));
// Validating a policy costs more than evaluating it, so each is validated once.
const validatedOnce = (validate) => {
  const cache = [];
  return (index) => (cache[index] ??= policies[index] ? createValidatedPolicy(policies[index], validate) : undefined);
};
const identityPolicy = validatedOnce(validateIdentityPolicy);
const resourcePolicy = validatedOnce(validateResourcePolicy);

const verdicts = [];
for (const { principal, action, resource, account, context, identity, guard } of questions) {
  const response = await runSimulation(
    {
      request: {
        principal: principal ?? anonymousPrincipal,
        action,
        resource: { resource, accountId: account },
        contextVariables: context,
      },
      identityPolicies: identity.map((index) => ({ name: `policy${index}`, policy: identityPolicy(index) })),
      resourcePolicy: resourcePolicy(guard),
      serviceControlPolicies: [],
      resourceControlPolicies: [],
    },
    {},
  );
  if (response.resultType !== "single") {
    throw new Error(`${action} on ${resource}: ${JSON.stringify(response.errors ?? response.resultType)}`);
  }
  verdicts.push({ allowed: response.overallResult === "Allowed", ignored: response.result.ignoredContextKeys ?? [] });
}
process.stdout.write(JSON.stringify(verdicts));
