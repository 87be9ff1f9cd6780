"""BiMoSG's vicinities of objects, and zones of vicinities. See docs/vicinities.md."""
