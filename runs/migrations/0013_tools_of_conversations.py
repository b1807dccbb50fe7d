from typing import Any

from django.db import migrations

from gauges.core.steps import conversation_steps
from runs.evidence.steps import tools_of

AT_ONCE = 100


def index_tools(apps: Any, schema_editor: Any) -> None:
    """An output may always have been a conversation. Each way to write a call has one of these words."""
    alias, tool = schema_editor.connection.alias, apps.get_model("runs", "RunTool")
    with schema_editor.connection.cursor() as cursor:
        cursor.execute(
            "SELECT id FROM runs_run WHERE output LIKE %s OR output LIKE %s OR output LIKE %s",
            ["%tool_call%", "%tool_use%", "%function_call%"],
        )
        ids = [id for (id,) in cursor.fetchall()]
    runs = apps.get_model("runs", "Run").objects.using(alias).filter(stated=None, tools=None)
    for start in range(0, len(ids), AT_ONCE):
        rows = runs.filter(id__in=ids[start : start + AT_ONCE]).values_list("id", "output", "given", "case__input")
        tool.objects.using(alias).bulk_create(
            tool(run_id=id, name=name, failed=failed)
            for id, output, given, input in rows
            for name, failed in tools_of(conversation_steps(output, given["input"] if given else input))
        )


class Migration(migrations.Migration):
    dependencies = [("runs", "0012_steps")]

    operations = [migrations.RunPython(index_tools, migrations.RunPython.noop)]
