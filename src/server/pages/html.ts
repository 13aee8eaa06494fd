/** Markup that is safe to put in a page. Everything else that goes into one is escaped. */
export class Html {
  constructor(readonly markup: string) {}
}

export type HtmlContent = Html | string | number | undefined | false | HtmlContent[];

export function html(literals: TemplateStringsArray, ...values: HtmlContent[]): Html {
  return new Html(literals.reduce((markup, literal, index) => markup + toMarkup(values[index - 1]) + literal));
}

function toMarkup(content: HtmlContent): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(toMarkup).join('');
  return content === undefined || content === false
    ? ''
    : String(content).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

export const utc = (time: number) => `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
