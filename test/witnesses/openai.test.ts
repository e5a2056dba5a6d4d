import * as openai from 'openai';
import { describe } from 'vitest';
import { itSendsWhatOpenaiSends } from '../support/openai-client-witness.js';

describe('the wires send what openai 7 sends', () => itSendsWhatOpenaiSends(openai));
