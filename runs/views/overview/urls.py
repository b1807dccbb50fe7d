from django.urls import path

from runs.views.overview.attention import workspace_problems
from runs.views.overview.summary import overview
from runs.views.shell import workers

urlpatterns = [
    path("", overview, name="overview"),
    path("problems/", workspace_problems, name="workspace_problems"),
    path("workers/", workers, name="workers"),
]
