import httpx
import pytest
from openapi_core import OpenAPI
from yaml import safe_load

from agentica_graph import ConfigurationError
from agentica_graph.demo import Shop


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop


@pytest.fixture
def api(shop):
    with httpx.Client(base_url=shop.url) as client:
        yield client


def test_a_purchase_takes_a_search_the_details_the_cart_and_an_order(shop, api):
    found = api.get("/products", params={"keyword": "macbook pro"}).json()["products"]
    variant = api.get(f"/products/{found[0]['id']}").json()["variants"][0]
    api.post("/cart/items", json={"sku": variant["sku"]})
    order = api.post("/orders", json={"address": "1 High Street"}).json()

    assert shop.store.orders[order["id"]]["items"] == [{"sku": "PRO-14", "quantity": 1}]
    assert order["total"] == 1599
    assert shop.store.cart == {}
    assert shop.requests[1:] == ["GET /products/2", "POST /cart/items", "POST /orders"]


def test_laptops_fill_three_pages(api):
    pages = [api.get(f"/products?keyword=Laptops&page={page}").json() for page in (1, 2, 3, 4)]

    assert [len(page["products"]) for page in pages] == [3, 3, 1, 0]
    assert pages[0]["pages"] == 3


def test_a_price_limit_narrows_the_search(api):
    found = api.get("/products?keyword=headphones&max_price=100").json()

    assert [product["name"] for product in found["products"]] == ["Travel Headphones"]


def test_stock_runs_out_and_returns_when_the_order_is_cancelled(api):
    api.post("/cart/items", json={"sku": "PRO-14"})
    order = api.post("/orders", json={"address": "1 High Street"}).json()

    assert api.post("/cart/items", json={"sku": "PRO-14"}).status_code == 409
    assert api.post(f"/orders/{order['id']}/cancel").json()["status"] == "cancelled"
    assert api.post(f"/orders/{order['id']}/cancel").status_code == 409
    assert api.post("/cart/items", json={"sku": "PRO-14"}).status_code == 200
    assert api.delete("/cart/items/PRO-14").json() == {"items": [], "total": 0}


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/products/99", None, 404),
        ("GET", "/products/first", None, 400),
        ("GET", "/products", None, 400),
        ("GET", "/orders/7", None, 404),
        ("GET", "/nowhere", None, 404),
        ("DELETE", "/cart/items/AIR-13", None, 404),
        ("POST", "/cart/items", {"sku": "MacBook"}, 404),
        ("POST", "/cart/items", {"sku": "AIR-13", "quantity": 0}, 400),
        ("POST", "/cart/items", ["AIR-13"], 400),
        ("POST", "/cart/items", {"sku": "AIR-15", "quantity": 3}, 409),
        ("POST", "/orders", {"address": "1 High Street"}, 409),
        ("POST", "/orders/1001/cancel", None, 409),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(shop, api, method, path, body, status):
    response = api.request(method, path, json=body)

    assert response.status_code == status
    assert response.json()["error"]
    assert vars(shop.store) == vars(Shop().store)


def test_the_document_is_valid_openapi(shop):
    document = safe_load(httpx.get(shop.document_url).text)

    assert OpenAPI.from_dict(document).version.major == "3"


def test_the_controllers_offer_both_halves_and_know_what_only_reads(shop):
    operations = [each for controller in shop.controllers() for each in controller.operations]

    assert len(operations) == 10
    assert {each.name for each in operations if each.read_only} == {
        "search_products",
        "get_product",
        "view_cart",
        "get_order",
        "quote_shipping",
    }


def test_a_closed_shop_says_how_to_open_it():
    with pytest.raises(ConfigurationError, match="with Shop"):
        Shop().controllers()
