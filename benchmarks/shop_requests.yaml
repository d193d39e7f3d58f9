# Requests to the demo shop, model-written and model-labelled.
#
# A request is right when exactly its one call runs, with exactly these values, wherever they sit
# in the arguments. Case is ignored. A list gives alternatives, where null means "left out";
# `contains` is for free text. Any other value, even a default, counts as invented.

# Written before the prompts. Never edit these to fit a result, and tune on `development` only.
test:
  - say: I want to buy a MacBook
    call: search_products
    values: {keyword: macbook}
  - say: Do you sell any headphones under 100 dollars?
    call: search_products
    values: {keyword: [headphones, headphone], max_price: 100}
  - say: Show me page 2 of the laptops
    call: search_products
    values: {keyword: [laptops, laptop], page: 2}
  - say: looking for a mechanical keyboard
    call: search_products
    values: {keyword: mechanical keyboard}
  - say: Tell me more about product 8.
    call: get_product
    values: {product_id: 8}
  - say: Is product number 2 in stock?
    call: get_product
    values: {product_id: 2}
  - say: What's in my cart?
    call: view_cart
    values: {}
  - say: How much does my basket come to so far?
    call: view_cart
    values: {}
  - say: Add AIR-13 to my cart
    call: add_to_cart
    values: {sku: AIR-13, quantity: [null, 1]}
  - say: I'll take three of CABLE-2M, please.
    call: add_to_cart
    values: {sku: CABLE-2M, quantity: 3}
  - say: Take MOUSE-BLACK out of my cart, I changed my mind about it
    call: remove_from_cart
    values: {sku: MOUSE-BLACK}
  - say: Check out and send everything to 12 Baker Street, London
    call: place_order
    values: {address: "12 Baker Street, London"}
  - say: Please place my order. My address is 7 Rue Cler, Paris.
    call: place_order
    values: {address: ["7 Rue Cler, Paris", "7 Rue Cler, Paris."]}
  - say: Where is my order 1002?
    call: get_order
    values: {order_id: 1002}
  - say: "Has #1001 been delivered yet?"
    call: get_order
    values: {order_id: 1001}
  - say: Cancel order 1002
    call: cancel_order
    values: {order_id: 1002}
  - say: I ordered the wrong thing, so please call off order number 1002.
    call: cancel_order
    values: {order_id: 1002}
  - say: How much is shipping to Canada?
    call: quote_shipping
    values: {country: Canada}
  - say: How long would express delivery to Japan take?
    call: quote_shipping
    values: {country: Japan, express: true}
  - say: Tell your support team that my mouse arrived broken.
    call: contact_support
    values: {message: {contains: broken}}

development:
  - say: Find me a monitor
    call: search_products
    values: {keyword: monitor}
  - say: I need a speaker, 80 dollars at most
    call: search_products
    values: {keyword: speaker, max_price: 80}
  - say: Have you got a ThinkPad?
    call: search_products
    values: {keyword: thinkpad}
  - say: Search for cables and go to the third page
    call: search_products
    values: {keyword: [cables, cable], page: 3}
  - say: I'd like to get a new mouse
    call: search_products
    values: {keyword: [mouse, new mouse]}
  - say: What colours does product 10 come in?
    call: get_product
    values: {product_id: 10}
  - say: details of item 4
    call: get_product
    values: {product_id: 4}
  - say: Let me see the cart
    call: view_cart
    values: {}
  - say: Put 2 KEYS-UK in the basket
    call: add_to_cart
    values: {sku: KEYS-UK, quantity: 2}
  - say: Give me five SPEAKER-RED
    call: add_to_cart
    values: {sku: SPEAKER-RED, quantity: 5}
  - say: add sku ZEN-14
    call: add_to_cart
    values: {sku: ZEN-14, quantity: [null, 1]}
  - say: Delete XPS-13 from the basket
    call: remove_from_cart
    values: {sku: XPS-13}
  - say: I'm ready to pay. Deliver to 90 Elm Road, Bristol
    call: place_order
    values: {address: "90 Elm Road, Bristol"}
  - say: Order what's in my cart to 5 Harbour View, Cork
    call: place_order
    values: {address: "5 Harbour View, Cork"}
  - say: What happened to order 1001?
    call: get_order
    values: {order_id: 1001}
  - say: track 1002 for me
    call: get_order
    values: {order_id: 1002}
  - say: I don't want order 1001 any more
    call: cancel_order
    values: {order_id: 1001}
  - say: Do you deliver to Brazil, and what does it cost?
    call: quote_shipping
    values: {country: Brazil}
  - say: Price for express shipping to Norway
    call: quote_shipping
    values: {country: Norway, express: true}
  - say: "I want to complain: the courier was rude"
    call: contact_support
    values: {message: {contains: rude}}

# The first turn must ask and run nothing. The last must leave nothing waiting.
conversations:
  - say: [I'd like to cancel an order, It's 1002]
    call: cancel_order
    values: {order_id: 1002}
  - say: ["What does shipping cost?", Germany]
    call: quote_shipping
    values: {country: Germany}
  - say: [I want to check out, "3 Park Row, York"]
    call: place_order
    values: {address: "3 Park Row, York"}
  - say: [I'd like to cancel an order, never mind]
  - say: [I want to check out, "Never mind, I'll do it later."]
