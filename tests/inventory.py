"""Objects as `import` takes them."""


def thing(object_id, label, low, high):
    return {"id": object_id, "label": label, "box": {"min": list(low), "max": list(high)}}


TABLE = thing("table", "table", (0, 0, 0), (1.2, 0.8, 0.75))
MUG = thing("mug", "mug", (0.2, 0.2, 0.75), (0.3, 0.3, 0.85))
DRILL = thing("drill", "drill", (0.7, 0.2, 0.75), (0.95, 0.3, 0.95))
WORKBENCH = [TABLE, MUG, DRILL]
