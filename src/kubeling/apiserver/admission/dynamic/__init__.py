"""Admission that users configure: webhooks and ValidatingAdmissionPolicies."""
