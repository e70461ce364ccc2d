name: migrations-example
runtime: python
