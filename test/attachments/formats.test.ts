import {
  toAnthropicContent,
  toGoogleParts,
  toOpenAiContent,
  type UserContent,
  withDataLengths,
} from 'mediawire/attachments';
import { samplePng } from 'mediawire/testing';
import type { ChatCompletionContentPart } from 'openai/resources/chat/completions';
import { expect, test } from 'vitest';
import { base64, inline, pdf } from './fixtures.js';

const data = base64(pdf);
const text = (words: string) => ({ type: 'text', text: words }) as const;
const png = samplePng();
const photo = inline('image', 'image/png', png, 'photo.png');
const csv = inline('document', 'text/csv; charset=utf-8', '\ufeffnaïve,1', 'table.csv');
const files = [
  photo,
  inline('document', 'application/pdf', pdf, 'report.pdf'),
  csv,
  inline('document', 'application/zip', pdf, 'all.zip'),
  inline('audio', 'audio/ogg', pdf),
];

test('Anthropic gets images, PDFs and text, and a note for the rest', () => {
  expect(toAnthropicContent(files)).toEqual([
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data: photo.data } },
    {
      type: 'document',
      title: 'report.pdf',
      source: { type: 'base64', media_type: 'application/pdf', data },
    },
    {
      type: 'document',
      title: 'table.csv',
      source: { type: 'text', media_type: 'text/plain', data: 'naïve,1' },
    },
    text('[Document: all.zip]'),
    text('[Audio: audio/ogg]'),
  ]);
});

test('Google gets the types that it reads, and a note for the rest', () => {
  expect(toGoogleParts(files)).toEqual([
    { inlineData: { mimeType: 'image/png', data: photo.data } },
    { inlineData: { mimeType: 'application/pdf', data } },
    { inlineData: { mimeType: 'text/csv', data: base64('naïve,1') } },
    { text: '[Document: all.zip (not sent: the model cannot read application/zip)]' },
    { inlineData: { mimeType: 'audio/ogg', data } },
  ]);
});

test('an OpenAI-compatible server gets images, and a note for the rest', () => {
  expect(toOpenAiContent(files) satisfies ChatCompletionContentPart[]).toEqual([
    { type: 'image_url', image_url: { url: `data:image/png;base64,${photo.data}` } },
    text('[Document: report.pdf]'),
    text('[Document: table.csv]'),
    text('[Document: all.zip]'),
    text('[Audio: audio/ogg]'),
  ]);
});

const formats = [toAnthropicContent, toGoogleParts, toOpenAiContent].map(
  (format) => [format.name, format] as const,
);

test.each(formats)('%s says in words what is not a file that it can carry', (_, format) => {
  const content: UserContent[] = [
    text('Hello'),
    text(' '),
    { type: 'file-ref', fileId: 'f1', name: 'old.pdf', mimeType: 'application/pdf' },
    { type: 'form-response', values: { size: 'large' } },
    inline('image', 'image/heic', pdf, 'roll.heic'),
  ];
  expect(format(content)).toMatchObject([
    { text: 'Hello' },
    { text: '[Attached file: old.pdf]' },
    { text: '[Form response: {"size":"large"}]' },
    { text: '[Image: roll.heic]' },
  ]);
  expect(() => format([{ type: 'tool-call' } as never])).toThrow('A "tool-call" block is not user content');
});

test.each(formats)('withDataLengths leaves only lengths in the result of %s', (_, format) => {
  const content = format([text('Hello'), photo]);
  expect(JSON.stringify(withDataLengths({ content }))).toBe(
    JSON.stringify({ content }).replace(photo.data, `<${photo.data.length} characters>`),
  );
});
