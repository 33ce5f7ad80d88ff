# CrossAdapt with the paper's own weights and units.
extends: [crossadapt_1to3, parts/crossadapt_as_printed]
