tt_layer(tt-explain explainer.c history.c nesting.c parts.c rows.c verdict.c walk.c USES tt-summary)
