"""An operator in one file: each Backup gets a Job, and a record in a shared catalog for as long as it exists.

Test it with `cluster.run(backups)`, and run it with `kubeling run backups.py`. It needs backup-crd.yaml.
"""

from kubeling import Context, Object, Struct, controller, owns, replace, with_condition
from kubeling.api.batch_v1 import Job, JobSpec
from kubeling.api.core_v1 import ConfigMap, Container, PodSpec, PodTemplateSpec
from kubeling.api.meta_v1 import Condition, ObjectMeta

FINALIZER = "example.com/catalog"


class BackupSpec(Struct, kw_only=True):
    database: str = ""


class BackupStatus(Struct, kw_only=True):
    conditions: tuple[Condition, ...] = ()


class Backup(Object, kw_only=True):
    api_version: str = "example.com/v1"
    kind: str = "Backup"
    spec: BackupSpec = BackupSpec()
    status: BackupStatus = BackupStatus()


def job_for(backup: Backup) -> Job:
    dump = Container(name="dump", image="postgres:17", args=("pg_dump", backup.spec.database))
    template = PodTemplateSpec(spec=PodSpec(containers=(dump,), restart_policy="Never"))
    return Job(metadata=ObjectMeta(name=backup.metadata.name), spec=JobSpec(template=template))


async def set_record(name: str, database: str | None, ctx: Context) -> None:
    """Setting a key is the same however often it is done. The catalog is read live, since a cache could be behind."""
    catalog = await ctx.client.get(ConfigMap, "catalog", ctx.key[0])
    await ctx.update(
        catalog, replace(catalog, data=catalog.data | {name: database} if database else catalog.data.without(name))
    )


@controller(Backup, owns(Job))
async def backups(backup: Backup, ctx: Context) -> None:
    if backup.metadata.deletion_timestamp:
        await set_record(backup.metadata.name, None, ctx)
        await ctx.remove_finalizer(backup, FINALIZER)
        return
    backup = await ctx.add_finalizer(backup, FINALIZER)
    await set_record(backup.metadata.name, backup.spec.database, ctx)
    [job] = ctx.owned(Job) or [await ctx.create(ctx.child(job_for(backup)))]
    reason = "Finished" if job.status.succeeded else "Running"
    done = Condition(type="Done", status=str(bool(job.status.succeeded)), reason=reason, last_transition_time=ctx.now)
    await ctx.set_status(backup, BackupStatus(conditions=with_condition(backup.status.conditions, done)))
