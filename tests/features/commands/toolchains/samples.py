"""One small project for each runner. In each, `half` passes, `twice` gives a wrong value, and `first` crashes."""

import json
from typing import NamedTuple


class Sample(NamedTuple):
    program: str
    files: dict[str, str]
    failures: dict[str, tuple[str, str]]
    """For each failing test's title, its innermost frame and a part of its message."""
    passed: int = 1


PYTHON = "def half(x):\n    return x / 2\ndef twice(x):\n    return x + 2\ndef first(items):\n    return items[0]\n"
LONG = "test_first_" + "of_a_list_that_is_empty_" * 3
PYTEST = f"""from calc import first, half, twice
def test_half():
    assert half(4) == 2
class TestCalc:
    def test_twice(self):
        assert twice(5) == 10
def {LONG}():
    first([])
"""
UNITTEST = """from calc import first, half, twice
{}
class Calc(TestCase):
    def test_half(self):
        self.assertEqual(half(4), 2)
    def test_twice(self):
        self.assertEqual(twice(5), 10)
    def test_first(self):
        first([])
"""
MANAGE = """import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
"""

JS = """exports.half = (x) => x / 2;
exports.twice = (x) => ({ given: x, value: x + 2, unit: "pieces of eight" });
exports.first = function first(items) {
  return items[0].name;
};
"""
JS_TESTS = """{imports}
describe("calc", () => {{
  it("half", () => {{ {half}; }});
  it("twice", () => {{
    {twice};
  }});
  it("first", () => {{ calc.first([]); }});
}});
"""
WANTED = '{ given: 5, value: 10, unit: "pieces of eight" }'
ASSERTS = {"half": "assert.equal(calc.half(4), 2)", "twice": f"assert.deepStrictEqual(calc.twice(5), {WANTED})"}
EXPECTS = {"half": "expect(calc.half(4)).toBe(2)", "twice": f"expect(calc.twice(5)).toEqual({WANTED})"}
REQUIRES = 'const calc = require("../src/calc.js"), assert = require("node:assert");'
NODE = f'{REQUIRES} const {{ describe, it }} = require("node:test");'
VITEST = 'import calc from "../src/calc.js"; import { describe, expect, it } from "vitest";'


def javascript(program, script, imports, checks, prefix, test="test/calc.test.js"):
    files = {"package.json": json.dumps({"scripts": {"test": script}}), "src/calc.js": JS}
    files[test] = JS_TESTS.format(imports=imports, **checks)
    failures = {f"{prefix}twice": (f"{test}:5", "value"), f"{prefix}first": ("src/calc.js:4", "reading 'name'")}
    return Sample(program, files, failures)


def workspace(package):
    files = {f"packages/calc/{name}": text for name, text in package.files.items()}
    files |= {"package.json": '{"scripts": {"test": "pnpm -r test"}}', "pnpm-workspace.yaml": "packages: [packages/*]"}
    files["packages/other/package.json"] = '{"scripts": {"test": "node --version"}}'
    failures = {title: (f"packages/calc/{place}", said) for title, (place, said) in package.failures.items()}
    return Sample("pnpm", files, failures)


GO = """package calc
func Half(x int) int { return x / 2 }
func Twice(x int) int { return x + 2 }
func First(items []int) int {
	return items[0]
}
"""
GO_TESTS = """package calc
import "testing"
func TestHalf(t *testing.T) { if Half(4) != 2 { t.Fail() } }
func TestTwice(t *testing.T) {
	t.Run("five", func(t *testing.T) {
		if got := Twice(5); got != 10 { t.Errorf("got %d, want 10", got) }
	})
}
func TestFirst(t *testing.T) { First(nil) }
"""
GO_FILES = {"go.mod": "module example.com/shop\ngo 1.19\n", "calc/calc.go": GO, "calc/calc_test.go": GO_TESTS}
GO_FAILURES = {
    "TestTwice/five": ("calc/calc_test.go:6", "got 7, want 10"),
    "TestFirst": ("calc/calc.go:5", "index out of range"),
}

RUST = """pub fn half(x: i32) -> i32 { x / 2 }
pub fn twice(x: i32) -> i32 { x + 2 }
pub fn first(items: &[i32]) -> i32 { items[0] }
#[cfg(test)]
mod tests {
    #[test] fn half() { assert_eq!(super::half(4), 2); }
    #[test] fn twice() { assert_eq!(super::twice(5), 10); }
}
"""

JAVA = """package shop;
public class Calc {
    static int half(int x) { return x / 2; }
    static int twice(int x) { return x + 2; }
    static int first(int[] items) { return items[0]; }
}
"""
JAVA_TESTS = """package shop;
import static org.junit.jupiter.api.Assertions.assertEquals;
import org.junit.jupiter.api.Test;
class CalcTest {
    @Test void half() { assertEquals(2, Calc.half(4)); }
    @Test void twice() { assertEquals(10, Calc.twice(5)); }
    @Test void first() { Calc.first(new int[0]); }
}
"""
JAVA_FILES = {"src/main/java/shop/Calc.java": JAVA, "src/test/java/shop/CalcTest.java": JAVA_TESTS}
JAVA_FAILURES = {
    "CalcTest.twice": ("src/test/java/shop/CalcTest.java:6", "expected: <10> but was: <7>"),
    "CalcTest.first": ("src/main/java/shop/Calc.java:5", "ArrayIndexOutOfBoundsException"),
}
POM = """<project>
  <modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
  <properties><maven.compiler.release>17</maven.compiler.release></properties>
  <dependencies><dependency>
    <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.11.4</version>
  </dependency></dependencies>
  <build><plugins>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version>
      <!-- Maven 3.8 would add version 1.1, which few caches have. -->
      <dependencies><dependency>
        <groupId>org.codehaus.plexus</groupId><artifactId>plexus-utils</artifactId><version>3.5.1</version>
      </dependency></dependencies>
    </plugin>
  </plugins></build>
</project>
"""
GRADLE = """plugins { id 'java' }
repositories { mavenLocal(); mavenCentral() }
dependencies {
    testImplementation 'org.junit.jupiter:junit-jupiter:5.11.4'
    testRuntimeOnly 'org.junit.platform:junit-platform-launcher:1.11.4'
}
test { useJUnitPlatform() }
"""

CPP = """#include <cassert>
inline int half(int x) { return x / 2; }
inline int twice(int x) { return x + 2; }
inline int first(const int *items) { assert(items != nullptr); return items[0]; }
"""
CMAKE = """cmake_minimum_required(VERSION 3.20)
project(calc CXX)
enable_testing()
find_package(GTest REQUIRED)
foreach(name half twice first)
  add_executable(${name} tests/${name}.cpp)
  target_link_libraries(${name} GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
"""
CPP_FILES = {
    "calc.h": CPP,
    "tests/half.cpp": '#include "../calc.h"\nint main() { return half(4) != 2; }\n',
    "tests/twice.cpp": '#include <gtest/gtest.h>\n#include "../calc.h"\n'
    "TEST(Calc, Twice) { EXPECT_EQ(twice(5), 10); }\n",
    "tests/first.cpp": '#include "../calc.h"\nint main() { return first(nullptr); }\n',
}

SAMPLES = {
    "pytest": Sample(
        "pytest",
        {"calc.py": PYTHON, "tests/test_calc.py": PYTEST, "pytest.ini": "[pytest]\naddopts = -q\npythonpath = .\n"},
        {"TestCalc.test_twice": ("tests/test_calc.py:6", "assert 7 == 10"), LONG: ("calc.py:6", "IndexError")},
    ),
    "unittest": Sample(
        "python",
        {"calc.py": PYTHON, "tests.py": UNITTEST.format("from unittest import TestCase")},
        {"test_twice": ("tests.py:7", "7 != 10"), "test_first": ("calc.py:6", "IndexError")},
    ),
    "django": Sample(
        "django-admin",
        {"calc.py": PYTHON, "manage.py": MANAGE, "settings.py": "INSTALLED_APPS = ['shop']\n", "shop/__init__.py": ""}
        | {"shop/tests.py": UNITTEST.format("from django.test import SimpleTestCase as TestCase")},
        {"test_twice": ("shop/tests.py:7", "7 != 10"), "test_first": ("calc.py:6", "IndexError")},
    ),
    "node-tap": javascript("npm", "node --test --test-reporter=tap", NODE, ASSERTS, ""),
    "node-spec": javascript("npm", "node --test --test-reporter=spec", NODE, ASSERTS, ""),
    "jest": javascript("jest", "jest", REQUIRES, EXPECTS, "calc › "),
    "vitest": javascript("vitest", "vitest", VITEST, EXPECTS, "calc > ", "test/calc.test.mjs"),
    "mocha": javascript("mocha", "mocha", REQUIRES, ASSERTS, "calc "),
    "pnpm": workspace(javascript("mocha", "mocha", REQUIRES, ASSERTS, "calc ")),
    "go": Sample("go", GO_FILES, GO_FAILURES),
    "cargo": Sample(
        "cargo",
        {"Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n', "src/lib.rs": RUST}
        | {"tests/first.rs": "#[test] fn first() { calc::first(&[]); }\n"},
        {"tests::twice": ("src/lib.rs:7", "left: 7"), "first": ("src/lib.rs:3", "index out of bounds")},
    ),
    "maven": Sample("mvn", JAVA_FILES | {"pom.xml": POM}, JAVA_FAILURES),
    "gradle": Sample("gradle", JAVA_FILES | {"build.gradle": GRADLE, "settings.gradle": ""}, JAVA_FAILURES),
    "ctest": Sample(
        "ctest",
        CPP_FILES | {"CMakeLists.txt": CMAKE},
        {"twice > Calc.Twice": ("tests/twice.cpp:3", "Which is: 7"), "first": ("calc.h:4", "items != nullptr")},
    ),
}
