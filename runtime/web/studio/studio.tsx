import { render } from 'preact';

render(<h1>mediawire</h1>, document.body);
