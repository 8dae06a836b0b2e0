import pytest

CASES = {
    "a.py": (
        "LIMIT = 3\n@wraps(f(1))\nclass Cart(Base):\n    async def total(\n"
        "        self,  # why\n    ) -> int:\n        local = 1\n",
        ["1 LIMIT = 3", "2-7 class Cart(Base)", "4-7   async def total(self) -> int"],
    ),
    "a.js": (
        "export const add = (a, b) => {\n  const c = 1\n}\nclass A { run() { go() } }\n"
        "exports.go = function (x) { }\nconst y = 2\n",
        ["1-3 export const add = (a, b) =>", "4 class A", "4   run()", "5 exports.go = function (x)"],
    ),
    "a.ts": (
        "interface A {\n  go(n: number): void\n}\nexport type B = string\nenum C { X }\n"
        "export function f<T>(t: T): T {\n  return t\n}\n",
        [
            "1-3 interface A",
            "2   go(n: number): void",
            "4 export type B = string",
            "5 enum C",
            "6-8 export function f<T>(t: T): T",
        ],
    ),
    "a.tsx": ("const App = () => <p>hi</p>\n", ["1 const App = () =>"]),
    "a.go": (
        "package a\nconst Max = 1\ntype Cart struct {\n\tn int\n}\nfunc (c *Cart) Total() int {\n\tvar x = 1\n}\n",
        ["2 const Max = 1", "3-5 type Cart struct", "6-8 func (c *Cart) Total() int"],
    ),
    "a.rs": (
        "pub struct Cart { n: u8 }\nimpl<T> Show for Cart<T> {\n"
        "    fn show(&self) -> u8 { 1 }\n}\nconst MAX: u8 = 1;\n",
        ["1 pub struct Cart", "2-4 impl<T> Show for Cart<T>", "3   fn show(&self) -> u8", "5 const MAX: u8 = 1"],
    ),
    "A.java": (
        "public class A {\n  A() {}\n  @Override\n  public int total(int n) {\n    return n;\n  }\n}\n",
        ["1-7 public class A", "2   A()", "3-6   public int total(int n)"],
    ),
    "a.c": (
        "#define MAX 3\ntypedef struct {\n  int n;\n} cart;\nint go(void);\n"
        "static char *name(cart *c) {\n  return 0;\n}\n",
        ["1 #define MAX 3", "2-4 typedef struct cart", "5 int go(void)", "6-8 static char *name(cart *c)"],
    ),
    "a.cpp": (
        "namespace n {\ntemplate <class T> class Cart {\n  int total() const;\n};\n"
        "int& Cart::go(int a) { return a; }\n}\n",
        [
            "1-6 namespace n",
            "2-4   template <class T> class Cart",
            "3     int total() const",
            "5   int& Cart::go(int a)",
        ],
    ),
    "a.rb": ("class Cart\n  def self.total(n)\n    n\n  end\nend\n", ["1 class Cart", "2 def self.total(n)"]),
    "a.md": ("# One\n```\n# no\n```\n## Two\ntext\n# Three\n", ["1-6 # One", "5-6 ## Two", "7 # Three"]),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_a_file(project, name, end, encoding):
    source, expected = CASES[name]
    project[name] = source.replace("\n", end).encode(encoding)
    assert project.session()("inspect", "outline", path=name).ok().text.split("\n")[1:] == expected


def test_a_big_outline_drops_arguments_and_is_paged(project):
    project["a.py"] = (
        "".join(f"def function_{number}(argument):\n    pass\n" for number in range(500)) + "def broken(:\n"
    )
    call = project.session()
    answers = [call("inspect", "outline", path="a.py")]
    while answers[-1].calls:
        answers.append(call.send(*answers[-1].calls[0]))
    shown = "\n".join(each.ok().text for each in answers)
    assert shown.count("def function_") == 500 and "argument" not in shown and len(answers[0].text) < 6000


def test_files_without_an_outline(project):
    project["a.txt"], project["a.bin"], project["big.py"] = "words", b"\0\1\2\3", "#" * 5_000_001
    call = project.session()
    assert call("inspect", "outline", path="a.txt").ok().calls[0][1]["action"] == "read"
    call("inspect", "outline", path="a.bin").refused("UNSUPPORTED")
    call("inspect", "outline", path="big.py").refused("TOO_LARGE")
    assert "No definitions" in call("inspect", "outline").ok().text


def test_a_folder_shows_what_is_most_used(project):
    for number in range(200):
        project[f"lib/m{number}.py"] = f"def rarely_used_{number}(argument):\n    pass  # often_mentioned\n"
    project["lib/y.py"], project["lib/z.py"] = "def often_mentioned(): pass\n", "def much_used():\n    pass\n"
    project["app/a.py"] = project["app/b.py"] = "much_used()\n"
    project["lib/keys.py"] = "PASS_WORD = 'hunter2'\n"
    text = project.session(secret_patterns="keys.py")("inspect", "outline", path="lib").ok().text
    assert "most used of 202 definitions in lib:\nlib/z.py\n1-2 def much_used()\n" in text and len(text) < 4000


def test_a_name_is_found_where_defined_and_used(project):
    project["cart.py"] = "class Cart:\n    def total(self):\n        return 1\n"
    project["bill.cpp"] = "int Bill::total() { return 1; }\n"
    project["use.js"] = "// total\nconst é = 'total', subtotal = 1\nlog(`é ${cart.total()}`)\n"
    call = project.session()
    assert call("inspect", "outline", query="total").ok().text.split("\n") == [
        "total has 2 definitions and 1 use:",
        "Defined in bill.cpp, 1: int Bill::total()",
        "Defined in cart.py, 2-3: def total(self) (in Cart)",
        *("Used in use.js", "3|log(`é ${cart.total()}`)"),
    ]
    assert "bill.cpp" not in call("inspect", "outline", query="def Cart.total()").text
    assert "cart.py" not in call("inspect", "outline", query="Bill::total").text
    assert call("inspect", "outline", query="absent").ok().calls[0][1]["action"] == "semantic_search"


def test_deep_nesting_is_cut_off(project):
    project["a.js"] = "function a(){" * 5000 + "}" * 5000
    assert 10 < project.session()("inspect", "outline", path="a.js").ok().data["total"] < 60
