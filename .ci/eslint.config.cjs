// The usual rules, for the script that QuickJS runs.
module.exports = [require("@eslint/js").configs.recommended];
