image: v1
migration: v1
widget: false
