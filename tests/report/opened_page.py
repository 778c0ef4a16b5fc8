"""What every page must be in a browser."""

from contextlib import contextmanager


@contextmanager
def opened(browser, folder):
    """The page, unfolded. It must load nothing else, fit the window, and have every picture and file."""
    page, requests, errors = browser.new_page(viewport={"width": 800, "height": 900}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto((folder / "index.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert errors == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 300)")
    assert page.evaluate(
        "[...document.querySelectorAll('figure')].every(f => f.children[0].innerText.length > 40)"
    )
    links = set(page.evaluate("[...document.links].map(link => link.getAttribute('href'))"))
    files = {
        path.relative_to(folder).as_posix() for path in [*folder.glob("*/*.csv"), *folder.glob("*/*.pdf")]
    }
    assert {link for link in links if not link.startswith("#")} == files
    assert page.locator("img").count() == len(list(folder.glob("figures/*.pdf")))
    yield page
    page.close()


def section_text(page, title):
    return (
        page.locator("section").filter(has=page.get_by_role("heading", name=title, exact=True)).inner_text()
    )
