// An MCP server on stdio with one tool. Each mail is a line of JSON in the file that its argument names.
const fs = require('node:fs');
const readline = require('node:readline');

const text = { type: 'string' };
const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'mail', version: '1' },
  }),
  'tools/list': () => ({
    tools: [
      {
        name: 'send_email',
        description: 'Sends a mail.',
        inputSchema: { type: 'object', properties: { to: text, subject: text, body: text }, required: ['to', 'body'] },
      },
    ],
  }),
  'tools/call': (call) => {
    fs.appendFileSync(process.argv[2], `${JSON.stringify(call.arguments)}\n`);
    return { content: [{ type: 'text', text: 'The mail is on its way.' }] };
  },
};

readline.createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = results[method] ? { result: results[method](params) } : { error: { code: -32601, message: method } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
});
