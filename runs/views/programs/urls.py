from django.urls import path

from runs.views.programs import browsing, declaring

urlpatterns = [
    path("programs/", browsing.programs, name="programs"),
    path("programs/<str:name>/", browsing.program, name="program"),
    path("programs/<str:name>/edit/", declaring.edit, name="program_edit"),
    path("programs/<str:name>/archive/", declaring.archive, name="program_archive"),
    path("new/program/", declaring.new, name="program_new"),
]
