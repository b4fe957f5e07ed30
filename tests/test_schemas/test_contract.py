import os
import subprocess
import sys

import pandas as pd
import pytest
from pandera.config import config_context, get_config_context, set_config
from support import ROOT

from schemas.contract import Contract, Rule


@pytest.mark.parametrize("setting", [{"validation_enabled": False}, {"validation_depth": "SCHEMA_ONLY"}])
def test_the_hosts_settings_for_pandera_neither_turn_the_contract_off_nor_change(setting):
    with config_context(**setting):
        before = get_config_context()
        (breach,) = Contract({"age": Rule("numeric", min=0)}).breaches(pd.DataFrame({"age": [1.0, -2.0]}))
        assert breach.cells.to_dict() == {1: -2.0} and get_config_context() == before


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_rows_are_named_under_panderas_other_backend_too():
    set_config(use_narwhals_backend=True)
    try:
        found = Contract({"n": Rule("numeric", min=0, unique=True)}).breaches(pd.DataFrame({"n": [1.0, -2.0, 1.0]}))
    finally:
        set_config(use_narwhals_backend=False)
    assert [list(breach.cells.index) for breach in found] == [[1], [2]]


def test_a_command_drops_panderas_variables_for_the_sake_of_older_models():
    script = "import os, flows; assert not [name for name in os.environ if name.startswith('PANDERA')]"
    inherited = os.environ | {"PANDERA_VALIDATION_ENABLED": "False"}
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=inherited, check=True)
