(procedure body: (_) @function.inside) @function.around
(struct body: (_) @class.inside) @class.around
(parameter) @parameter.inside @parameter.around
(arguments (_) @parameter.inside @parameter.around)
(comment) @comment.inside
(comment)+ @comment.around
