// Puts the page together.
import { showScaling } from "#charts";
import { startDetails } from "#details";
import { showExplanation } from "#explanation";
import { startFlame } from "#flame";
import { listenToKeys } from "#keys";
import { showLegend } from "#legend";
import { listenToPointers } from "#pointer";
import { startSearch } from "#search";
import { restore } from "#state";
import { showSummary } from "#summary";
import { showTables } from "#tables";
import { showTimeline } from "#timeline";

startSearch();
showSummary();
showScaling();
showExplanation();
showLegend();
startDetails();
showTimeline();
listenToPointers();
listenToKeys();
startFlame();
showTables();
restore();
addEventListener("hashchange", restore);
document.body.dataset.ready = "true";
