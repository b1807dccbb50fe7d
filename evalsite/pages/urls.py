from django.urls import path

from evalsite.pages import (
    audits,
    comparisons,
    defects,
    forgetting,
    overview,
    parts,
    pins,
    ranks,
    review,
    runs,
    workspace,
    workspace_page,
)
from evalsite.pages.alerts import views as alerts
from evalsite.pages.datasets import outputs, upload
from evalsite.pages.datasets import views as datasets
from evalsite.pages.evaluations import buttons as evaluation_buttons
from evalsite.pages.evaluations import new as new_evaluation
from evalsite.pages.evaluations import sets as evaluation_sets
from evalsite.pages.evaluations import views as evaluations
from evalsite.pages.gauges import buttons as gauge_buttons
from evalsite.pages.gauges import edit as gauge_edit
from evalsite.pages.gauges import views as gauges
from evalsite.pages.metrics import editions
from evalsite.pages.metrics import views as metrics
from evalsite.pages.playground import confirming
from evalsite.pages.playground import views as playground
from evalsite.pages.programs import edit as program_edit
from evalsite.pages.programs import views as programs

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("problems/", workspace.workspace_problems, name="workspace_problems"),
    path("workspace/", workspace_page.workspace_page, name="workspace"),
    path("workspace/webhook/", workspace_page.try_webhook, name="webhook_test"),
    path("workers/", workspace.workers, name="workers"),
    path("alerts/", alerts.alerts, name="alerts"),
    path("alerts/<int:id>/", alerts.alert, name="alert"),
    path("alerts/<int:id>/acknowledge/", alerts.acknowledge_alert, name="alert_acknowledge"),
    path("alerts/<int:id>/pin/", alerts.pin_alert, name="alert_pin"),
    path("evaluations/", evaluations.evaluations, name="evaluations"),
    path("evaluations/import/", evaluation_buttons.import_evaluation, name="evaluation_import"),
    path("new/evaluation/", new_evaluation.new_evaluation, name="evaluation_new"),
    path("evaluations/<int:id>/", evaluations.evaluation_page, name="evaluation"),
    path("evaluations/<int:id>/set/", evaluation_sets.set_page, name="evaluation_set"),
    path("evaluations/<int:id>/rescore/", new_evaluation.rescore_evaluation, name="evaluation_rescore"),
    path("evaluations/<int:id>/rescore/edition/", editions.rescore_in_new_edition, name="evaluation_edition"),
    path("evaluations/<int:id>/cancel/", evaluation_buttons.cancel, name="evaluation_cancel"),
    path("evaluations/<int:id>/resume/", evaluation_buttons.resume, name="evaluation_resume"),
    path("evaluations/<int:id>/retry/", evaluation_buttons.retry, name="evaluation_retry"),
    path("evaluations/<int:id>/baseline/", evaluation_buttons.make_baseline, name="evaluation_baseline"),
    path("evaluations/<int:id>/archive/", evaluation_buttons.archive, name="evaluation_archive"),
    path("evaluations/<int:id>/delete/", evaluation_buttons.delete, name="evaluation_delete"),
    path("evaluations/<int:id>/export/", evaluation_buttons.export, name="evaluation_export"),
    path("compare/", comparisons.compare, name="compare"),
    path("compare/rescore/", comparisons.rescore_both, name="compare_rescore"),
    path("compare/export/", comparisons.export, name="compare_export"),
    path("rank/", ranks.rank, name="rank"),
    path("runs/", runs.runs, name="runs"),
    path("runs/<int:id>/", runs.run, name="run"),
    path("runs/<int:id>/parts/<slug:part>/", parts.run_part, name="run_part"),
    path("runs/<int:id>/steps/", runs.step_rows, name="run_steps"),
    path("runs/<int:id>/steps/<int:number>/", runs.step, name="run_step"),
    path("runs/<int:id>/beside/<int:other>/", runs.beside, name="run_beside"),
    path("cases/<int:id>/parts/<slug:part>/", parts.case_part, name="case_part"),
    path("runs/<int:id>/pin/", pins.pin_run, name="run_pin"),
    path("runs/<int:id>/pin/edit/", pins.edit_pin, name="pin_edit"),
    path("runs/<int:id>/unpin/", pins.unpin_run, name="run_unpin"),
    path("runs/forget/", forgetting.forget_page, name="forget"),
    path("runs/pins/", pins.pins, name="pins"),
    path("runs/<int:id>/suppose/", pins.suppose_run, name="run_suppose"),
    path("runs/<int:id>/label/", review.label, name="run_label"),
    path("gauges/", gauges.gauges, name="gauges"),
    path("new/gauge/", gauge_edit.gauge_new, name="gauge_new"),
    path("gauges/<name>/", gauges.gauge, name="gauge"),
    path("gauges/<name>/edit/", gauge_edit.gauge_edit, name="gauge_edit"),
    path("gauges/<name>/score/", gauge_buttons.gauge_score, name="gauge_score"),
    path("gauges/<name>/settle/", pins.gauge_settle, name="gauge_settle"),
    path("gauges/<name>/provider/", gauge_buttons.gauge_provider, name="gauge_provider"),
    path("gauges/<name>/archive/", gauge_buttons.gauge_archive, name="gauge_archive"),
    path("offered-paths/", gauge_edit.offered_paths, name="offered_paths"),
    path("metrics/", metrics.metrics, name="metrics"),
    path("new/metric/", metrics.metric_new, name="metric_new"),
    path("metrics/<name>/", metrics.metric, name="metric"),
    path("metrics/<name>/try/", metrics.metric_try, name="metric_try"),
    path("metrics/<name>/archive/", metrics.metric_archive, name="metric_archive"),
    path("defects/", defects.defect_new, name="defect_new"),
    path("defects/<int:id>/remove/", defects.defect_remove, name="defect_remove"),
    path("audit/", audits.audit, name="audit"),
    path("audit/report/", audits.audit_report, name="audit_report"),
    path("review/", review.review, name="review"),
    path("agreement/", review.agreement, name="agreement"),
    path("datasets/", datasets.datasets, name="datasets"),
    path("datasets/<str:name>/", datasets.dataset, name="dataset"),
    path("datasets/<str:name>/export/", datasets.export, name="dataset_export"),
    path("datasets/<str:name>/archive/", datasets.archive, name="dataset_archive"),
    path("datasets/<str:name>/outputs/", outputs.choose_file, name="dataset_outputs"),
    path("datasets/<str:name>/outputs/<slug:token>/", outputs.match_file, name="dataset_outputs_match"),
    path("new/dataset/", upload.choose_file, name="dataset_new"),
    path("new/dataset/<slug:token>/", upload.map_fields, name="dataset_mapping"),
    path("programs/", programs.programs, name="programs"),
    path("programs/<str:name>/", programs.program, name="program"),
    path("programs/<str:name>/edit/", program_edit.edit, name="program_edit"),
    path("programs/<str:name>/archive/", program_edit.archive, name="program_archive"),
    path("new/program/", program_edit.new, name="program_new"),
    path("playground/", playground.playgrounds, name="playgrounds"),
    path("playground/<int:id>/", playground.playground_page, name="playground"),
    path("playground/<int:id>/delete/", playground.delete, name="playground_delete"),
    path("playground/<int:id>/save/", confirming.save, name="playground_save"),
    path("playground/<int:id>/verdicts/<int:number>/", confirming.verdict, name="playground_verdict"),
]
