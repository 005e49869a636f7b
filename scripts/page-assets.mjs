import { pathToFileURL } from 'node:url';
import { tsImport } from 'tsx/esm/api';

/** They reach dist inside the HTML report's script, so the main bundle does not list them. */
export const PAGE_LIBRARIES = ['node_modules/uplot'];

/** Puts the HTML report's finished script and style in place of the module that makes them. */
export const pageAssetsPlugin = {
  name: 'page-assets',
  setup(build) {
    build.onLoad({ filter: /reports[\\/]html[\\/]assets\.ts$/ }, async ({ path }) => {
      const { pageAssets } = await tsImport(pathToFileURL(path).href, import.meta.url);
      return { contents: `export const pageAssets = () => (${JSON.stringify(pageAssets())});` };
    });
  },
};
