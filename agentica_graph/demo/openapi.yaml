openapi: 3.1.0
info:
  title: Demo shop
  version: 1.0.0
  description: A small electronics shop with one customer. Prices are in dollars.
paths:
  /products:
    get:
      operationId: search_products
      summary: Search for products by name or kind.
      parameters:
        - name: keyword
          in: query
          required: true
          description: The name or kind of product.
          schema: {type: string}
        - name: max_price
          in: query
          description: The highest price, in dollars.
          schema: {type: number, minimum: 0}
        - name: page
          in: query
          description: The page of results.
          schema: {type: integer, minimum: 1, default: 1}
      responses:
        "200": {description: "Up to three products, and the number of pages."}
  /products/{product_id}:
    get:
      operationId: get_product
      summary: Show the details of one product by its id, with its SKUs and stock.
      parameters:
        - {name: product_id, in: path, required: true, schema: {type: integer}}
      responses:
        "200": {description: The product and its variants.}
        "404": {description: There is no such product.}
  /cart:
    get:
      operationId: view_cart
      summary: Show what is in the cart, and its total.
      responses:
        "200": {description: The cart.}
  /cart/items:
    post:
      operationId: add_to_cart
      summary: Put an item in the cart.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sku]
              additionalProperties: false
              properties:
                sku: {type: string, description: The SKU code from the product's details.}
                quantity: {type: integer, minimum: 1, default: 1}
      responses:
        "200": {description: The cart.}
        "404": {description: There is no such SKU.}
        "409": {description: There is not enough stock.}
  /cart/items/{sku}:
    delete:
      operationId: remove_from_cart
      summary: Take an item out of the cart.
      parameters:
        - {name: sku, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The cart.}
        "404": {description: The item is not in the cart.}
  /orders:
    post:
      operationId: place_order
      summary: Check out, and have everything in the cart delivered to an address.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [address]
              additionalProperties: false
              properties:
                address: {type: string, minLength: 1, description: The delivery address.}
      responses:
        "200": {description: The new order.}
        "409": {description: "The cart is empty, or there is not enough stock."}
  /orders/{order_id}:
    get:
      operationId: get_order
      summary: Show the status of an order.
      parameters:
        - {name: order_id, in: path, required: true, schema: {type: integer}}
      responses:
        "200": {description: The order.}
        "404": {description: There is no such order.}
  /orders/{order_id}/cancel:
    post:
      operationId: cancel_order
      summary: Cancel an order that has not been delivered.
      parameters:
        - {name: order_id, in: path, required: true, schema: {type: integer}}
      responses:
        "200": {description: The cancelled order.}
        "404": {description: There is no such order.}
        "409": {description: The order is already delivered or cancelled.}
