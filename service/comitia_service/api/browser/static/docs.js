// Swagger UI lists every parameter above the body. Most calls need only the body, so where a route
// has a long query, that goes below the body and starts folded.
const FEW = 4;

const bodyFirst = (Parameters, { React }) => (props) => {
  const show = React.createElement;
  const inQuery = (parameter) => parameter.get("in") === "query";
  const query = props.parameters.filter(inQuery);
  if (query.size <= FEW || !props.operation.has("requestBody")) return show(Parameters, props);
  const others = props.parameters.filterNot(inQuery);
  return show(
    "div",
    { className: "body-first" },
    show(Parameters, { ...props, parameters: others }),
    show(
      "details",
      { className: "query" },
      show("summary", null, "Options in the query, for a body that is a table"),
      show(Parameters, { ...props, parameters: query, operation: props.operation.delete("requestBody") }),
    ),
  );
};

const api = document.getElementById("api");
SwaggerUIBundle({
  domNode: api,
  url: api.dataset.spec,
  deepLinking: true,
  // Colouring makes an element of every label, which takes long for even a modest answer.
  syntaxHighlight: false,
  // The list of schemas starts folded, since it is redrawn at every key that is typed.
  defaultModelsExpandDepth: 0,
  // It would otherwise show the spec's address to a validator on the internet.
  validatorUrl: null,
  plugins: [() => ({ wrapComponents: { parameters: bodyFirst } })],
});
