"""Other names of a chemical, which share too little with it to be found by likeness."""

import re
from collections.abc import Iterator

# Model-written. Symbols that are also words or units, such as "As" and "I", are left out.
_FORMULAS = dict(
    re.findall(
        r"(\w+) ([a-z ]+)",
        """Ag silver, Al aluminum, Ba barium, Ca calcium, Cd cadmium, Cl chlorine, Co cobalt,
        Cu copper, Fe iron, Gd gadolinium, Hg mercury, K potassium, Li lithium, Mg magnesium,
        Mn manganese, Na sodium, Ni nickel, Pb lead, Pt platinum, Se selenium, Zn zinc,
        CaCl2 calcium chloride, CCl4 carbon tetrachloride, CO2 carbon dioxide, EtOH ethanol,
        H2O water, H2O2 hydrogen peroxide, H2S hydrogen sulfide, HCl hydrochloric acid,
        HgCl2 mercuric chloride, KCl potassium chloride, LiCl lithium chloride,
        MgSO4 magnesium sulfate, N2O nitrous oxide, NaCl sodium chloride, NaF sodium fluoride,
        NaHCO3 sodium bicarbonate, NaOH sodium hydroxide, NH3 ammonia, NH4Cl ammonium chloride,
        NO2 nitrogen dioxide, O2 oxygen, O3 ozone, SO2 sulfur dioxide""",
    )
)
_SALTS = ("hydrochloride", "bromide", "sodium", "sulfate", "mesylate", "maleate", "acetate")
_SHORTEST_DRUG = 7


def other_names(mention: str) -> Iterator[str]:
    """A formula's name, the acid of a name such as "urate", and the usual salts of a drug."""
    if name := _FORMULAS.get(re.sub(r"\(?\d?[+-]\)?$", "", mention)):
        yield name
    if mention.endswith("ate"):
        yield mention.removesuffix("ate") + "ic acid"
    elif mention.isalpha() and len(mention) >= _SHORTEST_DRUG:
        yield from (f"{mention} {salt}" for salt in _SALTS)
