# What a room is called, and the things that speak for it, by weight. A thing may speak for several kinds.
# A kind with `open_plan` often shares one space with another such kind, with no wall between them.
kitchen:
  open_plan: true
  things:
    3: [stove, oven, dishwasher, range hood, kitchen island]
    2: [refrigerator, kitchen counter, kitchen cabinet, toaster, dish rack]
    1: [microwave, sink, counter, kettle, cooking pot, frying pan, cutting board, blender, coffee machine]
living room:
  open_plan: true
  things:
    3: [sofa, couch]
    2: [coffee table, television, tv stand, fireplace]
    1: [armchair, ottoman, floor lamp, piano, cushion]
dining room:
  open_plan: true
  things:
    3: [dining table]
    2: [dining chair]
    1: [plate, wine glass, tablecloth]
bedroom:
  things:
    5: [bed, bunk bed, crib]
    2: [nightstand, mattress]
    1: [wardrobe, chest of drawers, pillow, blanket, alarm clock]
bathroom:
  things:
    4: [toilet, bathtub, shower, urinal]
    1: [sink, towel, toilet paper, shower curtain, toothbrush, soap dispenser]
office:
  things:
    2: [desk, office chair, monitor, file cabinet, cubicle partition]
    1: [keyboard, computer tower, laptop, printer, bookshelf, telephone, whiteboard]
meeting room:
  things:
    4: [conference table]
    2: [projector, projector screen, podium]
    1: [whiteboard]
laundry room:
  things:
    3: [washing machine, tumble dryer]
    1: [laundry basket, ironing board, drying rack, detergent]
gym:
  things:
    3: [treadmill, exercise bike]
    1: [dumbbell, yoga mat]
workshop:
  things:
    3: [workbench]
    1: [toolbox, power drill, saw, hammer, wrench]
garage:
  things:
    4: [car]
    1: [tyre, bicycle]
storeroom:
  things:
    3: [pallet, forklift, pallet jack]
    1: [crate, barrel, storage bin]
hallway:
  things:
    1: [stairs, elevator, doormat, coat rack, shoe rack]
