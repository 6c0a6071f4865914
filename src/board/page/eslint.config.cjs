// For scripts/lint-page.

module.exports = [
  require('@eslint/js').configs.recommended,
  {
    rules: {
      // The type checker knows the browser's names.
      'no-undef': 'off',
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': ['error', { destructuring: 'all' }],
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property, message: 'Use h().' })),
      ],
    },
  },
];
