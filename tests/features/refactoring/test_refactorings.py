"""Each case gives a project, a refactoring, and the replacements that must turn the old files into the new ones."""

import pytest

from agentic_workspace.errors import Refusal
from agentic_workspace.features import refactoring


class Files(dict):
    @property
    def names(self):
        return list(self)

    def text(self, name):
        return self.get(name, "")


SHOP = Files(
    {
        "pyproject.toml": '[project]\nname = "shop"\nversion = "1.2.0"\ndependencies = ["rich>=1.2.0"]\n\n'
        '[project.scripts]\nshop = "shop.cart:total"\n',
        "CHANGELOG.md": "## Version 1.2.0\n\nAdded total.\n",
        "README.md": "Call total. See https://example.org/1.2.0/ and install shop==1.2.0.\n",
        "shop/__init__.py": 'from .cart import total as total\n\n__all__ = ["total"]\n__version__ = "1.2.0"\n',
        "shop/cart.py": "import math\nimport os\n\nRATE = 2\n\n\ndef _round(x):\n    return math.ceil(x)\n\n\n"
        "# In cents.\ndef total(x, **options):\n    return _round(x)\n\n\n"
        "def fee(x, tax=1):\n    total = x * RATE\n    return total + tax + len(os.sep)\n\n\n"
        "class Cart:\n    def size(self):\n        return 1\n\n    def get(self):\n        return self.size()\n",
        "main.py": "import shop\nfrom shop.cart import Cart, total\n\n\n"
        "def show(cart, names):\n    return total(1), shop.total(2), cart.size(), names.get(1)\n",
    }
)
COMMON = Files(
    {
        "package.json": '{\n  "name": "sums",\n  "main": "index.js"\n}\n',
        "index.js": "const { sum, half } = require('./lib/math');\n\nmodule.exports = { sum, half };\n",
        "lib/math.js": "const os = require('os');\n\nfunction sum(a, b) {\n  return a + b + os.EOL;\n}\n\n"
        "function half(a) {\n  const sum = a;\n  return sum / 2;\n}\n\nmodule.exports = { sum, half };\n",
        "test.js": "const lib = require('./');\nconst { sum } = require('./lib/math.js');\n\n"
        "console.log(lib.sum(1, 2), { sum }, [].sum);\n",
    }
)
MODULES = Files(
    {
        "src/index.ts": "export { sum } from './math.js';\n",
        "src/math.ts": "/**\n * Old.\n * @param a One.\n */\n"
        "export function sum(a: number): number {\n  return a;\n}\n",
        "src/use.ts": "import * as all from './index.js';\n"
        "import { sum as add } from './math.js';\n\nadd(all.sum(1));\n",
    }
)


def changed(files, *replacements):
    """Each replacement is a file, a text that it has once, and the new text."""
    texts = {}
    for name, old, new in replacements:
        text = texts.get(name, files[name])
        assert text.count(old) == 1
        texts[name] = text.replace(old, new)
    return texts


def test_a_python_rename_follows_re_exports_and_entry_points():
    result = refactoring.rename_symbol(SHOP, "total", "amount")
    whole = {name: SHOP[name].replace("total", "amount") for name in ("pyproject.toml", "shop/__init__.py", "main.py")}
    assert result.texts == whole | changed(SHOP, ("shop/cart.py", "def total", "def amount"))
    assert result.leftovers == ["README.md:1"]


def test_a_rename_keeps_doctests_working():
    text = 'def one():\n    """Gives one.\n\n    >>> one()\n    1\n    """\n'
    result = refactoring.rename_symbol(Files({"a.py": text}), "one", "unit")
    assert result.texts == {"a.py": text.replace("one(", "unit(")}


def test_a_rename_follows_a_default_export():
    files = Files(
        {"a.js": "export default function one() {}\n", "index.js": "export { default as one } from './a.js';\n"}
    )
    assert refactoring.rename_symbol(files, "one", "unit").texts == {
        name: files[name].replace("one", "unit") for name in files
    }


def test_a_method_whose_name_is_its_own_is_renamed_on_any_object():
    result = refactoring.rename_symbol(SHOP, "Cart.size", "length")
    assert result.texts == {name: SHOP[name].replace("size", "length") for name in ("shop/cart.py", "main.py")}


def test_a_field_is_not_the_constructors_parameter():
    text = "class Box:\n    def __init__(self, size):\n        self.size = size\n\n\nBox(size=1).size\n"
    result = refactoring.rename_symbol(Files({"a.py": text}), "Box.size", "length")
    assert result.texts == {"a.py": text.replace(".size", ".length")}


def test_a_module_that_moves_into_a_folder_is_imported_from_there():
    files = Files({"util.py": "ONE = 1\n", "main.py": "from util import ONE\n"})
    assert refactoring.move_file(files, "util.py", "lib/").texts == {"main.py": "from lib.util import ONE\n"}


def test_a_commonjs_rename_keeps_other_keys_and_local_names():
    assert refactoring.rename_symbol(COMMON, "sum", "add").texts == {
        "index.js": COMMON["index.js"].replace("sum", "add"),
        **changed(COMMON, ("lib/math.js", "function sum", "function add"), ("lib/math.js", "{ sum,", "{ add,")),
        **changed(
            COMMON,
            ("test.js", "{ sum } =", "{ add } ="),
            ("test.js", "lib.sum", "lib.add"),
            ("test.js", "{ sum },", "{ sum: add },"),
        ),
    }


def test_a_rename_follows_es_modules():
    assert refactoring.rename_symbol(MODULES, "sum", "plus").texts == {
        name: text.replace("sum", "plus") for name, text in MODULES.items()
    }


def test_a_java_class_takes_its_constructor_and_its_file_along():
    result = refactoring.rename_symbol(Files({"Cam.java": "public class Cam {\n    Cam() {}\n}\n"}), "Cam", "Lens")
    assert result.moves == {"Cam.java": "Lens.java"}
    assert result.texts == {"Lens.java": "public class Lens {\n    Lens() {}\n}\n"}


@pytest.mark.parametrize(
    ("files", "old", "new", "code"),
    [
        (SHOP, "total", "show", "ALREADY_EXISTS"),
        (SHOP, "total", "names", "ALREADY_EXISTS"),
        (SHOP, "RATE", "tax", "ALREADY_EXISTS"),
        (SHOP, "RATE", "len", "ALREADY_EXISTS"),
        (SHOP, "Cart.size", "get", "ALREADY_EXISTS"),
        (SHOP, "total", "class", "INVALID_INPUT"),
        (SHOP, "Cart.get", "fetch", "AMBIGUOUS_MATCH"),
        (SHOP, "missing", "found", "NOT_FOUND"),
        (COMMON, "sum", "half", "ALREADY_EXISTS"),
        (Files({"a.py": "class Job(Thread):\n    def run(self): ...\n"}), "Job.run", "go", "AMBIGUOUS_MATCH"),
        (Files({"a.go": "package a\n\nfunc Split() { strings.Split() }\n"}), "Split", "Cut", "AMBIGUOUS_MATCH"),
    ],
)
def test_a_rename_that_could_change_the_meaning_is_refused(files, old, new, code):
    with pytest.raises(Refusal) as refusal:
        refactoring.rename_symbol(files, old, new)
    assert refusal.value.code == code


def test_a_python_file_moves_with_its_importers():
    files = Files(SHOP, **{"other.py": "import shop.cart\nfrom shop import cart\n\nprint(cart.RATE, shop.cart.RATE)\n"})
    result = refactoring.move_file(files, "shop/cart.py", "shop/basket.py")
    assert result.moves == {"shop/cart.py": "shop/basket.py"}
    assert result.texts == {
        "other.py": files["other.py"].replace("cart", "basket"),
        **changed(
            files,
            ("pyproject.toml", "shop.cart", "shop.basket"),
            ("shop/__init__.py", ".cart", ".basket"),
            ("main.py", "shop.cart", "shop.basket"),
        ),
    }


def test_a_moved_script_keeps_its_own_imports():
    result = refactoring.move_file(MODULES, "src/index.ts", "src/api/")
    assert result.texts == {
        "src/api/index.ts": "export { sum } from '../math.js';\n",
        **changed(MODULES, ("src/use.ts", "./index.js", "./api/index.js")),
    }


def test_a_python_definition_moves_with_its_imports_and_its_helper():
    files = Files({name: text for name, text in SHOP.items() if name != "pyproject.toml"})
    texts = refactoring.move_definition(files, "shop/cart.py", "total", "shop/sums.py").texts
    code = SHOP["shop/cart.py"].partition("RATE = 2\n\n\n")[2].partition("\n\n\ndef fee")[0]
    assert texts == {
        "shop/sums.py": f"import math\n\n\n{code}\n",
        **changed(
            files,
            ("shop/cart.py", f"{code}\n\n\n", ""),
            ("shop/cart.py", "import math\n", ""),
            ("shop/__init__.py", ".cart", ".sums"),
            ("main.py", "Cart, total\n", "Cart\nfrom shop.sums import total\n"),
        ),
    }


def test_a_commonjs_definition_moves_with_its_export():
    texts = refactoring.move_definition(COMMON, "lib/math.js", "half", "lib/half.js").texts
    code = "function half(a) {\n  const sum = a;\n  return sum / 2;\n}\n\n"
    assert texts == {
        "lib/half.js": code + "module.exports = { half };\n",
        **changed(
            COMMON,
            ("lib/math.js", code, ""),
            ("lib/math.js", "sum, half", "sum"),
            ("index.js", "sum, half } = require('./lib/math');", "sum } = require('./lib/math');\n@"),
            ("index.js", "@", "const { half } = require('./lib/half');"),
        ),
    }


def test_a_function_that_is_assigned_to_exports_moves():
    files = Files({"a.js": "exports.one = function () {};\n\nexports.two = function (x) {};\n"})
    assert refactoring.move_definition(files, "a.js", "two", "b.js").texts == {
        "a.js": "exports.one = function () {};\n",
        "b.js": "function two(x) {}\n\nmodule.exports = { two };\n",
    }


def test_a_move_that_would_make_a_circle_is_refused():
    files = Files({"a.py": "def one():\n    return two()\n\n\ndef two():\n    return three()\n\n\ndef three(): ...\n"})
    with pytest.raises(Refusal, match="import each other"):
        refactoring.move_definition(files, "a.py", "two", "b.py")


@pytest.mark.parametrize(
    ("files", "name", "function", "old", "new"),
    [
        (SHOP, "shop/cart.py", "total", "x, **options", "x, strict=False, **options"),
        (SHOP, "shop/cart.py", "Cart.size", "size(self)", "size(self, strict=False)"),
        (MODULES, "src/math.ts", "sum", "a: number)", "a: number, strict = false)"),
    ],
)
def test_a_parameter_is_added(files, name, function, old, new):
    assert refactoring.add_parameter(files, name, function, "strict", "false").texts == changed(files, (name, old, new))


@pytest.mark.parametrize(("name", "default"), [("RATE", "1"), ("tax", "1"), ("new", "1, more=2"), ("new", "(")])
def test_a_parameter_that_would_break_the_function_is_refused(name, default):
    with pytest.raises(Refusal):
        refactoring.add_parameter(SHOP, "shop/cart.py", "fee", name, default)


def test_a_version_changes_only_where_it_is_the_projects():
    result = refactoring.change_value(SHOP, "1.2.0", "1.3.0")
    assert result.texts == changed(
        SHOP,
        ("pyproject.toml", '"1.2.0"', '"1.3.0"'),
        ("README.md", "==1.2.0", "==1.3.0"),
        ("shop/__init__.py", "1.2.0", "1.3.0"),
    )


def test_a_common_value_needs_its_key():
    with pytest.raises(Refusal, match="places"):
        refactoring.change_value(SHOP, "2", "3")
    assert refactoring.change_value(SHOP, "2", "3", "rate").texts == changed(SHOP, ("shop/cart.py", "= 2", "= 3"))


@pytest.mark.parametrize(
    ("files", "name", "title", "text", "old", "new"),
    [
        (SHOP, "shop/cart.py", "size", '"""A \\d."""', "size(self):\n", 'size(self):\n        """A \\\\d."""\n'),
        (MODULES, "src/math.ts", "sum", "Adds */", " * Old.\n", " * Adds *\\/\n *\n"),
        (Files({"a.rs": "#[inline]\nfn one() {}\n"}), "a.rs", "one", "One.", "#[", "/// One.\n#["),
    ],
)
def test_documentation_is_set(files, name, title, text, old, new):
    assert refactoring.set_docstring(files, name, title, text).texts == changed(files, (name, old, new))


def test_a_python_definition_is_exported_like_its_sibling():
    assert refactoring.export_like(SHOP, "shop/cart.py", "fee", "total").texts == changed(
        SHOP,
        ("shop/__init__.py", "import total", "import fee as fee, total"),
        ("shop/__init__.py", '"total"]', '"total", "fee"]'),
    )


def test_a_script_definition_is_exported_like_its_sibling():
    files = Files(COMMON, **changed(COMMON, ("lib/math.js", "module.", "function twice() {}\n\nmodule.")))
    assert refactoring.export_like(files, "lib/math.js", "twice", "half").texts == {
        name: files[name].replace("half }", "half, twice }") for name in ("index.js", "lib/math.js")
    }
    files = Files(MODULES, **{"src/math.ts": MODULES["src/math.ts"] + "\nfunction twice() {}\n"})
    assert refactoring.export_like(files, "src/math.ts", "twice", "sum").texts == changed(
        files, ("src/math.ts", "function twice", "export function twice"), ("src/index.ts", "sum", "sum, twice")
    )
