from django.urls import path

from runs.views.datasets import browsing, uploading

urlpatterns = [
    path("datasets/", browsing.datasets, name="datasets"),
    path("datasets/<str:name>/", browsing.dataset, name="dataset"),
    path("datasets/<str:name>/export/", browsing.export, name="dataset_export"),
    path("datasets/<str:name>/archive/", browsing.archive, name="dataset_archive"),
    path("new/dataset/", uploading.choose_file, name="dataset_new"),
    path("new/dataset/<slug:token>/", uploading.map_fields, name="dataset_mapping"),
]
