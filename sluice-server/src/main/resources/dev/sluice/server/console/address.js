// What follows the # in the page's address: PROJECT?filter=TEXT for the overview, where both parts are optional, PROJECT/ID for a
// subscription of the server, and PROJECT/groups/ID for one of the library. No valid id needs escaping there.

export function currentPlace() {
  const [path, ...search] = location.hash.slice(1).split('?');
  const [project, ...rest] = path.split('/').filter(Boolean);
  const collection = rest.length > 1 ? rest[0] : 'subscriptions';
  return {
    project: project ?? '',
    filter: new URLSearchParams(search.join('?')).get('filter') ?? '',
    name: rest.length ? `projects/${project}/${collection}/${rest.at(-1)}` : undefined,
  };
}

export const overviewAddress = (project, filter) => `#${project}${filter ? `?${new URLSearchParams({ filter })}` : ''}`;

export function subscriptionAddress(name) {
  const [, project, collection, id] = name.split('/');
  return collection === 'subscriptions' ? `#${project}/${id}` : `#${project}/${collection}/${id}`;
}
