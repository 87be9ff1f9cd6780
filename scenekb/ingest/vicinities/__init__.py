"""BiMoSG's vicinities of objects, and zones of vicinities. See docs/how-it-works.md."""
