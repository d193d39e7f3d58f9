"""What the demo shop sells."""

from typing import NamedTuple


class Variant(NamedTuple):
    sku: str
    option: str
    price: int
    opening_stock: int


class Product(NamedTuple):
    id: int
    name: str
    category: str
    variants: list[Variant]

    @property
    def lowest_price(self) -> int:
        return min(variant.price for variant in self.variants)


PRODUCTS = [
    Product(
        1,
        "MacBook Air",
        "laptop",
        [Variant("AIR-13", "13 inch", 999, 5), Variant("AIR-15", "15 inch", 1199, 2)],
    ),
    Product(
        2,
        "MacBook Pro",
        "laptop",
        [Variant("PRO-14", "14 inch", 1599, 1), Variant("PRO-16", "16 inch", 2499, 0)],
    ),
    Product(3, "ThinkPad X1", "laptop", [Variant("X1-14", "14 inch", 1399, 4)]),
    Product(4, "Dell XPS", "laptop", [Variant("XPS-13", "13 inch", 1099, 3)]),
    Product(5, "Asus Zenbook", "laptop", [Variant("ZEN-14", "14 inch", 849, 6)]),
    Product(6, "Acer Swift", "laptop", [Variant("SWIFT-14", "14 inch", 649, 8)]),
    Product(7, "HP Chromebook", "laptop", [Variant("CHROME-11", "11 inch", 299, 10)]),
    Product(
        8,
        "Studio Headphones",
        "audio",
        [Variant("STUDIO-BLACK", "black", 149, 12), Variant("STUDIO-WHITE", "white", 149, 3)],
    ),
    Product(9, "Travel Headphones", "audio", [Variant("TRAVEL-GREY", "grey", 59, 20)]),
    Product(10, "Bluetooth Speaker", "audio", [Variant("SPEAKER-RED", "red", 79, 7)]),
    Product(
        11,
        "Mechanical Keyboard",
        "accessory",
        [Variant("KEYS-US", "US layout", 89, 9), Variant("KEYS-UK", "UK layout", 89, 2)],
    ),
    Product(12, "Wireless Mouse", "accessory", [Variant("MOUSE-BLACK", "black", 25, 30)]),
    Product(13, "USB-C Cable", "accessory", [Variant("CABLE-2M", "2 metres", 9, 50)]),
    Product(14, "4K Monitor", "display", [Variant("MONITOR-27", "27 inch", 329, 4)]),
]
