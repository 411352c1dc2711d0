"""A ValidatingAdmissionPolicy's status says which generation is in force."""

from kubeling.api.admissionregistration_v1 import TypeChecking, ValidatingAdmissionPolicy
from kubeling.api.model import replace
from kubeling.runtime.context import Context
from kubeling.runtime.controller import controller


@controller(ValidatingAdmissionPolicy, name="validatingadmissionpolicy-status")
async def admission_policy_status(policy: ValidatingAdmissionPolicy, ctx: Context) -> None:
    if (generation := policy.metadata.generation) > policy.status.observed_generation:
        await ctx.set_status(
            policy, replace(policy.status, observed_generation=generation, type_checking=TypeChecking())
        )
