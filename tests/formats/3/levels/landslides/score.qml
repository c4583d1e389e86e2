<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" classificationMin="0.301354" classificationMax="2.36082">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" clip="0">
          <item value="0.301354" color="#008000" alpha="255" label="0.3" />
          <item value="0.843469" color="#ffff00" alpha="255" label="0.84" />
          <item value="2.36082" color="#ff0000" alpha="255" label="2.4" />
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>