def test_the_openapi_page_works_from_local_files_and_can_send_a_request(site, page):
    page.goto(f"{site.url}/api/v1/docs?token={site.token}")
    route = page.locator("#operations-workspace-sync_workspace")
    route.locator(".opblock-summary-control").click()
    route.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/api/v1/sync*") as sent:
        route.get_by_role("button", name="Execute").click()
    assert (sent.value.status, sent.value.json()["errors"]) == (200, [])
