"""The demo shop's stock, cart and orders. Each public method is one operation of its API."""

import math
from http import HTTPStatus

from pydantic import PositiveInt

from .._base.jsonvalue import JsonObject
from .catalogue import PRODUCTS, Product

PAGE_SIZE = 3

_VARIANTS = {
    variant.sku: (product, variant) for product in PRODUCTS for variant in product.variants
}


class Refusal(Exception):
    """A request that the shop turns down."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class Store:
    """One customer's view of the shop. It opens with a delivered order and a placed one.

    Attributes:
        stock: The units left, by SKU. An order takes them; the cart does not.
        cart: The quantities in the cart, by SKU.
        orders: The orders, by id.
    """

    def __init__(self) -> None:
        self.stock = {sku: variant.opening_stock for sku, (_, variant) in _VARIANTS.items()}
        self.cart: dict[str, int] = {}
        self.orders: dict[int, JsonObject] = {}
        self._record_order({"MOUSE-BLACK": 1}, "4 Mill Lane, Leeds")["status"] = "delivered"
        self._record_order({"CABLE-2M": 2}, "4 Mill Lane, Leeds")

    def search_products(
        self, keyword: str, max_price: float = math.inf, page: PositiveInt = 1
    ) -> JsonObject:
        found = [
            {"id": product.id, "name": product.name, "price": product.lowest_price}
            for product in PRODUCTS
            if _matches(product, keyword) and product.lowest_price <= max_price
        ]
        return {
            "products": found[(page - 1) * PAGE_SIZE : page * PAGE_SIZE],
            "page": page,
            "pages": max(1, math.ceil(len(found) / PAGE_SIZE)),
        }

    def get_product(self, product_id: int) -> JsonObject:
        product = next((product for product in PRODUCTS if product.id == product_id), None)
        if product is None:
            raise Refusal(HTTPStatus.NOT_FOUND, f"There is no product {product_id}.")
        variants = [
            {"sku": sku, "option": option, "price": price, "stock": self.stock[sku]}
            for sku, option, price, _ in product.variants
        ]
        return {"id": product.id, "name": product.name, "variants": variants}

    def view_cart(self) -> JsonObject:
        items = [
            {"sku": sku, "name": _VARIANTS[sku][0].name, "quantity": quantity}
            for sku, quantity in self.cart.items()
        ]
        return {"items": items, "total": _total(self.cart)}

    def add_to_cart(self, sku: str, quantity: PositiveInt = 1) -> JsonObject:
        sku = sku.upper()
        if sku not in self.stock:
            message = f"There is no SKU {sku}. A product's details list its SKUs."
            raise Refusal(HTTPStatus.NOT_FOUND, message)
        wanted = self.cart.get(sku, 0) + quantity
        self._require_stock(sku, wanted)
        self.cart[sku] = wanted
        return self.view_cart()

    def remove_from_cart(self, sku: str) -> JsonObject:
        if self.cart.pop(sku.upper(), None) is None:
            raise Refusal(HTTPStatus.NOT_FOUND, f"{sku} is not in the cart.")
        return self.view_cart()

    def place_order(self, address: str) -> JsonObject:
        if not self.cart:
            raise Refusal(HTTPStatus.CONFLICT, "The cart is empty.")
        for sku, quantity in self.cart.items():
            self._require_stock(sku, quantity)
        for sku, quantity in self.cart.items():
            self.stock[sku] -= quantity
        items, self.cart = self.cart, {}
        return self._record_order(items, address)

    def get_order(self, order_id: int) -> JsonObject:
        if order_id not in self.orders:
            raise Refusal(HTTPStatus.NOT_FOUND, f"There is no order {order_id}.")
        return self.orders[order_id]

    def cancel_order(self, order_id: int) -> JsonObject:
        order = self.get_order(order_id)
        if order["status"] != "placed":
            raise Refusal(HTTPStatus.CONFLICT, f"Order {order_id} is already {order['status']}.")
        order["status"] = "cancelled"
        for item in order["items"]:
            self.stock[item["sku"]] += item["quantity"]
        return order

    def _require_stock(self, sku: str, quantity: int) -> None:
        left = self.stock[sku]
        if quantity > left:
            message = f"{sku} has only {left} in stock." if left else f"{sku} is out of stock."
            raise Refusal(HTTPStatus.CONFLICT, message)

    def _record_order(self, items: dict[str, int], address: str) -> JsonObject:
        order_id = 1001 + len(self.orders)
        self.orders[order_id] = {
            "id": order_id,
            "status": "placed",
            "items": [{"sku": sku, "quantity": quantity} for sku, quantity in items.items()],
            "total": _total(items),
            "address": address,
        }
        return self.orders[order_id]


def _matches(product: Product, keyword: str) -> bool:
    text = f"{product.name} {product.category}".casefold()
    return all(word.removesuffix("s") in text for word in keyword.casefold().split())


def _total(items: dict[str, int]) -> int:
    return sum(_VARIANTS[sku][1].price * quantity for sku, quantity in items.items())
