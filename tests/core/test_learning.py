import numpy as np
import pytest
from samples import create_hole_mask, load_cat_image
from sklearn.linear_model import Lasso

from inpaint_studio import Dictionary, InputError, learn_atoms, learn_dictionary, sparse_code
from inpaint_studio.core.learn.beta_process import BetaProcess
from inpaint_studio.core.learn.online import OnlineLearner


def generate_unit_atoms(rng, atom_count, feature_count):
    atoms = rng.standard_normal((atom_count, feature_count))
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def generate_sparse_signals(rng, atoms, signal_count, use_probability):
    weights = rng.standard_normal((signal_count, len(atoms)))
    return (weights * (rng.random(weights.shape) < use_probability)) @ atoms


@pytest.mark.parametrize("solver", ["coordinate", "landweber"])
@pytest.mark.parametrize("known_fraction", [1, 0.6])
def test_sparse_code_matches_scikit_learn(solver, known_fraction):
    rng = np.random.default_rng(1)
    atoms = generate_unit_atoms(rng, 30, 40)
    signals = rng.standard_normal((6, 40))
    known_masks = rng.random(signals.shape) < known_fraction
    codes = sparse_code(
        np.where(known_masks, signals, np.nan),
        atoms,
        penalty=0.4,
        known=known_masks if known_fraction < 1 else None,
        solver=solver,
    )
    for signal, known_mask, code in zip(signals, known_masks, codes, strict=True):
        reference = Lasso(0.4 / known_mask.sum(), fit_intercept=False, tol=1e-10, max_iter=10**5)
        expected = reference.fit(atoms.T[known_mask], signal[known_mask]).coef_
        assert code == pytest.approx(expected, abs=3e-3)


@pytest.mark.parametrize("solver", ["coordinate", "landweber"])
def test_sparse_code_recovers_the_true_code_and_shrinks_it_with_the_penalty(solver):
    atoms = np.random.default_rng(0).standard_normal((5, 100))
    true_code = np.array([0, 2, 0, -3, 0])
    codes = [
        sparse_code(true_code @ atoms, atoms, penalty=penalty, solver=solver)
        for penalty in (0.01, 50, 1000)
    ]
    assert codes[0] == pytest.approx(true_code, abs=1e-3)
    assert list(np.sign(codes[1])) == [0, 1, 0, -1, 0]
    assert abs(codes[1]).sum() < 4.5
    assert not codes[2].any()


def test_learn_atoms_recovers_the_generating_atoms():
    rng = np.random.default_rng(2)
    true_atoms = generate_unit_atoms(rng, 12, 24)
    signals = generate_sparse_signals(rng, true_atoms, 4000, 0.15)
    atoms = learn_atoms(signals, n_atoms=16, penalty=0.15, iterations=200)
    assert abs(true_atoms @ atoms.T).max(axis=1).min() > 0.97
    assert np.linalg.norm(atoms, axis=1).max() < 1.0001


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_atoms", 0), ("iterations", 0), ("batch_size", 0), ("penalty", np.nan), ("forgetting", -1)],
)
def test_learn_atoms_error_names_the_invalid_parameter(name, value):
    with pytest.raises(InputError, match=f"{name} must be .*, not {value}"):
        learn_atoms(np.eye(4), **{"n_atoms": 2, "penalty": 0.1, name: value})


def test_learn_batch_reinitializes_an_unused_atom():
    signals = np.random.default_rng(0).standard_normal((200, 4), np.float32)
    signals[:, 3] = 0
    learner = OnlineLearner(np.eye(4, dtype=np.float32), penalty=0.1, forgetting=1)
    learner.learn_batch(signals)
    assert learner.atoms[3, 3] == 0


def test_learn_dictionary_ignores_masked_pixels():
    image = load_cat_image()
    mask = create_hole_mask(image.shape)
    modified = np.where(mask[..., None], 255 - image, image)
    expected = learn_dictionary(image, mask, iterations=4).atoms
    assert np.array_equal(learn_dictionary(modified, mask, iterations=4).atoms, expected)
    assert not np.allclose(expected, Dictionary.load_builtin().atoms, atol=0.01)


def test_learn_dictionary_per_channel_shape_and_file_round_trip(tmp_path):
    dictionary = learn_dictionary(
        load_cat_image(), patch_size=6, n_atoms=20, iterations=3, per_channel=True
    )
    dictionary.save(tmp_path / "cat.atoms")
    assert dictionary.atoms.shape == (3, 20, 36)
    assert np.array_equal(Dictionary.load(tmp_path / "cat.atoms").atoms, dictionary.atoms)


def test_learn_dictionary_without_intact_patches_returns_builtin_unless_beta_process():
    image = load_cat_image()
    mask = np.random.default_rng(0).random((120, 160)) < 0.5
    assert np.array_equal(learn_dictionary(image, mask).atoms, Dictionary.load_builtin().atoms)
    assert learn_dictionary(image, mask, method="beta-process", iterations=3).patch_size == 8


@pytest.mark.parametrize("settings", [{"patch_size": 2}, {"penalty": "high"}])
def test_learn_dictionary_error_names_the_invalid_setting(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        learn_dictionary(load_cat_image(), **settings)


def test_learn_dictionary_error_names_an_unknown_setting():
    with pytest.raises(TypeError, match="atom"):
        learn_dictionary(load_cat_image(), atom=3)


def test_beta_process_infers_the_generating_model():
    rng = np.random.default_rng(3)
    true_atoms = generate_unit_atoms(rng, 6, 32)
    clean = 4 * generate_sparse_signals(rng, true_atoms, 3000, 0.25)
    known_mask = np.float32(rng.random(clean.shape) < 0.7)
    noisy = np.float32(clean + 0.1 * rng.standard_normal(clean.shape))
    model = BetaProcess(noisy * known_mask, known_mask, max_atom_count=24, seed=0)
    for _ in range(300):
        model.run_gibbs_sweep(len(clean))
    assert model.noise_std == pytest.approx(0.1, rel=0.1)
    assert 6 <= np.count_nonzero(model.probabilities > 0.02) <= 12
    assert np.std((model.codes @ model.atoms - clean)[known_mask == 0]) < 0.1
