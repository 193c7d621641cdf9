"""What tree-sitter's grammars for these languages call the same constructs."""

from prc.languages.go import GO
from prc.languages.javascript import JAVASCRIPT
from prc.languages.python import PYTHON

LANGUAGES = (PYTHON, JAVASCRIPT, GO)

FUNCTIONS = {
    *("function_definition", "lambda", "function_declaration", "function_expression", "arrow_function"),
    *("generator_function", "generator_function_declaration", "method_definition"),
    *("method_declaration", "func_literal"),
}
CALLS = {"call", "call_expression", "new_expression"}
MEMBERS = {"attribute", "member_expression", "selector_expression"}
INDEXES = {"subscript", "subscript_expression", "index_expression"}
STRINGS = {"string", "template_string", "interpreted_string_literal", "raw_string_literal"}
NAMES = {"identifier", "shorthand_property_identifier"}
NUMBERS = {"integer", "float", "number", "int_literal", "float_literal"}
ABSENT = {"none", "null", "nil", "undefined"}
BINARY = {"binary_operator", "binary_expression", "comparison_operator", "boolean_operator"}
RAISES = {"raise_statement", "throw_statement"}
