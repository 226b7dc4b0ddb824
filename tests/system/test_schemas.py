"""The published schemas, judged by a validator that we did not write."""

import tomllib

import jsonschema
import pytest
from promises import sample, schema
from support import REPOSITORY, rocectl

OUTPUTS = sorted(path.stem for path in (REPOSITORY / "tests/frozen/json-1").glob("*.json"))


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_result_fits_its_schema_and_a_broken_one_does_not(name):
    jsonschema.validate(sample(name), schema(name))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(sample(name) | {"schema": "one"}, schema(name))


def test_an_editor_would_accept_our_intents_and_scenarios():
    for intent in (rocectl("init").stdout, (REPOSITORY / "tests/frozen/intent-1.toml").read_text()):
        jsonschema.validate(tomllib.loads(intent), schema("intent"))
    examples = (REPOSITORY / "examples/scenarios").glob("*.toml")
    for path in [REPOSITORY / "tests/frozen/scenario-v1.toml", *examples]:
        jsonschema.validate(tomllib.loads(path.read_text()), schema("scenario"))
