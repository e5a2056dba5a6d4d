const [role = '', given = '[]'] = process.argv.slice(2);
const [file, name] = role.split('.');

process.on('disconnect', () => process.exit());
process.send?.((await (await import(`./${file}.js`))[`${name}`](...JSON.parse(given))) ?? null);
