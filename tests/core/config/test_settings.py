import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazezoo import GazezooError, register
from gazezoo.config.resolving import resolve
from gazezoo.config.specs import Input, Part
from gazezoo.io.yaml_files import parse_yaml, read_yaml
from gazezoo.models.assembly import try_out
from support import model_of


def test_the_papers_recipe_is_plain_adam():
    recipe = resolve(Part(name="tiny"), "msa", "paper").recipe
    assert (recipe.epochs, recipe.batch_size, recipe.image_size, recipe.lr) == (100, 64, 224, 1e-4)
    assert (recipe.weight_decay, recipe.schedule, recipe.warmup) == (0, "constant", 0)
    assert (recipe.flip, recipe.jitter, recipe.shift) == (False, 0, 0)


def test_later_layers_win_and_a_budget_replaces_the_other_kind():
    resolved = resolve(Part(name="tiny"), "static", "default", {"steps": 5, "lr": 1}, {"epochs": 2, "head": "linear"})
    assert (resolved.recipe.steps, resolved.recipe.epochs, resolved.recipe.lr) == (None, 2, 1)
    assert resolved.model.head == Part(name="linear")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoks": 1}, "Did you mean 'epochs'"),
        ({"hed.relu": True}, "Did you mean 'head.relu'"),
        ({"head.decodng": "avg"}, "Did you mean 'decoding'"),
        ({"head.decoding": "best"}, "head.decoding: Input should be 'avg' or 'wavg', not 'best'"),
        ({"head.in_width": 3}, "Unknown setting"),
        ({"aggregator": "spatial_max"}, "Did you mean 'spatial-max'"),
        ({"lr": -1}, "lr: Input should be greater than 0"),
        ({"head": "linear"}, "loss 'pinball' needs 'sigma', which the head 'linear' does not give"),
        ({"head": "image-decoder"}, "is not a gazezoo.GazeHead"),
        ({"sampler": "basis"}, "do not fit together"),
        ({"backbone.norm": "instance", "image_size": 2}, "image_size"),
    ],
)
def test_a_mistake_is_named_before_training(settings, message):
    with pytest.raises(GazezooError, match=message):
        try_out(model_of("msa", **settings))


@pytest.mark.parametrize(
    ("text", "value"), [("1e-4", 1e-4), ("3.25E-4", 3.25e-4), ("010", 10), ("1_000", 1000), ("[224, 150]", [224, 150])]
)
def test_yaml_reads_numbers_as_people_mean_them(text, value):
    assert parse_yaml(text, "x") == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\na: 2", "line 2: 'a' is given twice"),
        ("a:\n\t- 1", "line 2"),
        ("a: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 40)),
            "expands to more",
        ),
        ("[" * 5000, "nested too deeply"),
        ("#" * 300_000, "larger than 256 KiB"),
    ],
    ids=["duplicate", "tab", "python", "aliases", "depth", "size"],
)
def test_bad_yaml_is_refused(tmp_path, text, message):
    (tmp_path / "x.yaml").write_text(text)
    with pytest.raises(GazezooError, match=message):
        read_yaml(tmp_path / "x.yaml")


@given(st.text("ab01:-[]{}&*!#,.e \n\t'\"?<|", max_size=30))
def test_any_text_is_parsed_or_refused_with_its_source(text):
    try:
        parse_yaml(text, "suite.yaml")
    except GazezooError as error:
        assert str(error).startswith("suite.yaml")  # noqa: PT017


@pytest.mark.parametrize("swap", ["sine-cosine", "gazezoo:sine-cosine", {"name": "sine-cosine", "relu": False}])
def test_a_swapped_part_is_as_if_the_method_had_named_it(swap):
    assert model_of("msa-raw", head=swap).spec.head == model_of("msa").spec.head
    assert model_of("msa").spec.head.settings["sigma_start"] == 0.05


def test_a_swapped_part_gets_the_recipes_and_the_datasets_settings_under_the_users():
    register("recipe", "mine")({"epochs": 1, "set": {"head.relu": True}, "parts": {"head raw": {"sigma_start": 0.1}}})
    of_dataset = {"head raw": {"sigma": False}, "head sine-cosine": {"decoding": "avg"}}

    def head(**layer):
        return resolve(Part(name="tiny"), "msa", "mine", layer, parts=of_dataset).model.head.settings

    assert head(head="raw") == {"relu": True, "sigma_start": 0.1, "sigma": False}
    assert head(head={"name": "raw", "sigma_start": 0.3})["sigma_start"] == 0.3


@given(st.integers(8, 1024), st.integers(8, 1024), st.sampled_from(["{}x{}", "{}X{}", " {} × {} ", "[{}, {}]"]))
def test_an_image_size_is_width_by_height_however_it_is_typed(width, height, form):
    spec = Input.parse({"size": parse_yaml(form.format(width, height), "")}, "")
    assert spec.shape == (3, height, width)
    assert Input.model_validate_json(spec.model_dump_json()) == spec == Input(size=spec.size_text)


@pytest.mark.parametrize("size", ["60x", "x36", "60x36x3", "60,36", "4x36", "2000", 64.5, True, [60, 36, 3]])
def test_any_other_image_size_is_refused(size):
    with pytest.raises(GazezooError, match="image_size"):
        model_of("msa", image_size=size)
